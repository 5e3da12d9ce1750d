//! Rows that run one job at two sizes, to show that its cost grows no faster than it does.

use std::time::Duration;

use brainstorm_testkit::{Client, Endpoint, Reply, Setup, json};

use crate::rows::{Effort, INSTANT, SLOW, megabytes, milliseconds, time};
use crate::subject::Subject;
use crate::workload::{self, CONTEXT_BYTES, Call, FINDING};

/// CPU is counted in ticks of 10 ms, so a short job is repeated for at least this long.
const SHORTEST_SAMPLE: Duration = Duration::from_secs(1);

/// The CPU time of `job` and the peak memory, in a new process that has made one small call.
fn cost(subject: &Subject, endpoint: &Endpoint, warm_up: &Call, job: impl Fn(&Client)) -> String {
    let home = subject.home(endpoint);
    // The first process fills the compile cache, so that compiling is not the second one's peak.
    warm_up.run(&home.start().client);
    let server = home.start();
    warm_up.run(&server.client);
    let mut wall = Duration::ZERO;
    let mut cpu = server.cpu_of(|| wall = time(|| job(&server.client)));
    let peak = server.process().peak_mb();
    let repeats = SHORTEST_SAMPLE.div_duration_f64(wall) as u32;
    if repeats > 1 {
        cpu = server.cpu_of(|| (0..repeats).for_each(|_| job(&server.client))) / repeats;
    }
    format!("{} CPU, {}", milliseconds(cpu), megabytes(peak))
}

pub fn debates(subject: &Subject, effort: Effort) -> Vec<String> {
    let (endpoint, call) = (workload::endpoint(SLOW), Call::debate(3, 3, 2_000));
    let warm_up = Call::debate(2, 1, 100);
    let at_once = |count| {
        cost(subject, &endpoint, &warm_up, |client| call.run_at_once(client, effort.count(count)))
    };
    [100, 1_000].map(at_once).into()
}

pub fn streams(subject: &Subject, effort: Effort) -> Vec<String> {
    let quick = |topic, models| {
        let arguments = json!({"topic": topic, "models": workload::participants(models)});
        Call::new("brainstorm_quick", arguments, "Streamed")
    };
    let of_events = |events| {
        let events = effort.count(events);
        let endpoint = Endpoint::with(Setup { forget: true, ..Setup::default() }, move |request| {
            let more = if request.prompt.contains("At length") { events - 1 } else { 0 };
            Reply::deltas(std::iter::once("Streamed").chain(std::iter::repeat_n(" word", more)))
        });
        cost(subject, &endpoint, &quick("Briefly", 1), |client| quick("At length", 10).run(client))
    };
    [2_000, 20_000].map(of_events).into()
}

pub fn panel(subject: &Subject, _: Effort) -> Vec<String> {
    let (endpoint, warm_up) = (workload::endpoint(INSTANT), Call::debate(2, 1, 100));
    let of_size = |size| {
        let call = Call::debate(size, size, CONTEXT_BYTES);
        cost(subject, &endpoint, &warm_up, |client| call.run(client))
    };
    [3, 10].map(of_size).into()
}

pub fn diff(subject: &Subject, effort: Effort) -> Vec<String> {
    let endpoint = workload::endpoint(INSTANT);
    let review = |bytes: usize| {
        let diff: String = (0..bytes.div_ceil(5_000)).map(new_file).collect();
        let arguments = json!({"diff": diff, "models": workload::participants(3)});
        Call::new("brainstorm_review", arguments, FINDING)
    };
    let of_size = |bytes| {
        let call = review(effort.count(bytes));
        cost(subject, &endpoint, &review(1), |client| call.run(client))
    };
    [150_000, 1_500_000].map(of_size).into()
}

/// About 5,000 bytes of diff.
pub fn new_file(number: usize) -> String {
    let (path, text) = source_file(number);
    let added: String = text.lines().flat_map(|line| ["+", line, "\n"]).collect();
    let lines = text.lines().count();
    format!(
        "diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n\
         @@ -0,0 +1,{lines} @@\n{added}"
    )
}

/// The path and the text of [`new_file`].
pub fn source_file(number: usize) -> (String, String) {
    (format!("src/part{number}.txt"), workload::prose(number as u64, 4_800))
}

pub fn todos(subject: &Subject, effort: Effort) -> Vec<String> {
    const BATCH: usize = 1_000;
    let of_count = |count| {
        let count = effort.count(count);
        let home = subject.home(&workload::endpoint(INSTANT));
        let server = home.start();
        let todo = |number| {
            let title = format!("Finding {number}");
            json!({"title": title, "severity": "low", "description": "", "source_providers": ["one"]})
        };
        let cpu = server.cpu_of(|| {
            for first in (0..count).step_by(BATCH) {
                let findings: Vec<_> = (first..count.min(first + BATCH)).map(todo).collect();
                server.client.call("compare_todos", json!({"findings": findings})).ok();
            }
            let status = server.client.call("compare_status", json!({})).json();
            assert_eq!(status["pending"].as_array().map(Vec::len), Some(count), "todos listed");
        });
        format!("{} CPU, {}", milliseconds(cpu), megabytes(server.process().peak_mb()))
    };
    [10_000, 100_000].map(of_count).into()
}
