//! What stands between the binary and a forge, and can fail as a network or a busy forge does.

use std::sync::{Arc, Mutex};

use brainstorm_testkit::{Endpoint, Reply, Request, Setup, json};

use super::Server;

type Trouble = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

pub enum Fault {
    /// The request is not carried out.
    Before(Reply),
    /// It is carried out, and its answer is lost.
    After(Reply),
}

pub struct Front {
    pub endpoint: Endpoint,
    trouble: Arc<Mutex<Trouble>>,
}

impl Front {
    pub fn of(server: Arc<dyn Server>) -> Self {
        let trouble: Arc<Mutex<Trouble>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let asked = trouble.clone();
        let endpoint =
            Endpoint::with(Setup { every_path: true, ..Setup::default() }, move |request| {
                let fault = asked.lock().unwrap()(request);
                match fault {
                    None => server.answer(request),
                    Some(Fault::Before(reply)) => reply,
                    Some(Fault::After(reply)) => {
                        server.answer(request);
                        reply
                    }
                }
            });
        Self { endpoint, trouble }
    }

    pub fn fail(&self, trouble: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        *self.trouble.lock().unwrap() = Box::new(trouble);
    }

    /// The next requests that `is_hit` picks are answered with `reply`, so many `times`.
    pub fn refuse(&self, mut times: usize, is_hit: fn(&Request) -> bool, reply: Reply) {
        self.fail(move |request| {
            times = times.checked_sub(usize::from(is_hit(request)))?;
            is_hit(request).then(|| Fault::Before(reply.clone()))
        });
    }

    pub fn mend(&self) {
        self.fail(|_| None);
    }

    pub fn writes(&self) -> usize {
        self.endpoint.requests().iter().filter(|request| is_write(request)).count()
    }
}

pub fn is_write(request: &Request) -> bool {
    request.method != "GET"
}

pub fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"message": message}))
}

/// It asks for no wait, which keeps the tests quick.
pub fn outage() -> Reply {
    refusal(502, "Bad gateway").header("retry-after", "0")
}
