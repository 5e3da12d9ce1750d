//! Asks one turn of a provider's model, and builds its [`Reply`].
//!
//! A turn makes as many requests as its retries and its deadline allow. Each is reserved under the
//! budget and priced. The answer is then checked for a swapped model and for cut input.

use std::sync::Arc;
use std::time::{Duration, Instant};

use brainstorm_core::attribution::Attribution;
use brainstorm_core::chat::{Access, Finish, Prompt, PromptSize, Usage};
use brainstorm_core::cost::Cost;
use brainstorm_core::{Reply, TurnId};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

use super::budget::Permit;
use super::estimate::{Estimate, Reservation};
use super::tries::Tries;
use super::{Batch, Event, conversation, cut_input, price, tailor};
use crate::failure::{Failure, FailureKind};
use crate::limits;
use crate::models::ModelRow;
use crate::plugin::{AdapterAnswer, CallOutcome, CompiledAdapter, OnText};
use crate::providers::{Participant, Provider};

/// The words by which models that can't chat are known, such as rerankers and speech models. A
/// provider's list of models doesn't say which those are.
const NOT_FOR_CHAT: &str =
    "rerank bge gte e5 minilm paraphrase mpnet bert clip siglip whisper tts kokoro flux guard";

/// Limits the requests in flight, and with them sockets and adapter instances, so that load queues
/// instead of failing.
static IN_FLIGHT: Semaphore = Semaphore::const_new(limits::REQUESTS_IN_FLIGHT);

/// A turn that is being asked, with what its requests have added up to so far.
struct ActiveTurn<'a> {
    batch: &'a Batch<'a>,
    id: &'a TurnId,
    participant: &'a Participant,
    /// The participant's model, or the one that its local server offered if it named none.
    model: Option<String>,
    /// The model's facts and prices.
    row: ModelRow,
    prompt: Prompt,
    /// The usage of each request, failed ones too.
    spent: Vec<Usage>,
    cost: Cost,
    cost_without_cache: Cost,
    /// How much of the run's cost cap the requests have used.
    held_usd: f64,
    notes: Vec<String>,
    /// The text that each failed request had streamed, if the prompt asks to keep it.
    broken_off: Vec<Arc<str>>,
    tries: Tries,
}

/// Asks `prompt` of `participant`, and returns the reply with an answer or a failure.
///
/// If the provider rejects the request in a way that the answer schema may have caused, the prompt
/// is asked once more without it. Each of those two attempts ends by the provider's timeout.
pub(super) async fn take(
    batch: &Batch<'_>,
    id: &TurnId,
    participant: &Participant,
    mut prompt: Prompt,
) -> Reply {
    let started = Instant::now();
    let provider = &participant.provider;
    let attachments_given = count_attachments(&prompt);
    let row = provider.billed_row(participant.model.as_deref());
    let notes = tailor(&mut prompt, participant, batch.may_quote_secret);
    let lacked_attachment = count_attachments(&prompt) < attachments_given;

    let mut turn = ActiveTurn {
        batch,
        id,
        participant,
        model: participant.model.clone(),
        row,
        prompt,
        spent: Vec::new(),
        cost: Cost::Nothing,
        cost_without_cache: Cost::Nothing,
        held_usd: 0.0,
        notes,
        broken_off: Vec::new(),
        tries: Tries::default(),
    };
    let mut answer = turn.answer().await;

    // An adapter drops a schema that the provider rejects by name, but not every provider names it.
    let is_suspect = !provider.is_cli() && answer.as_ref().is_err_and(may_be_caused_by_schema);
    let refused_schema = is_suspect && turn.prompt.answer_schema.take().is_some();
    if refused_schema {
        answer = turn.answer().await;
    }
    Reply {
        elapsed: started.elapsed(),
        lacked_attachment,
        refused_schema,
        ..turn.into_reply(answer)
    }
}

fn count_attachments(prompt: &Prompt) -> usize {
    prompt.messages.iter().map(|message| message.attachments.len()).sum()
}

/// Returns the cost of a request that may be billed but reported no usage: unknown, unless a
/// subscription covers it.
fn cost_without_usage(provider: &Provider, model: Option<&str>) -> Cost {
    if provider.is_on_subscription(model) { Cost::Subscription } else { Cost::Unknown }
}

/// Returns whether `failure` looks like one that a provider gives for an answer schema that it
/// doesn't support.
fn may_be_caused_by_schema(failure: &Failure) -> bool {
    failure.kind == FailureKind::BadRequest
        || matches!(failure.status, Some(500 | 501))
        || ["schema", "response_format"].iter().any(|name| failure.message.contains(name))
}

/// Guesses from its name whether `model` can chat, as opposed to embedding, reranking or speaking.
pub fn can_chat(model: &str) -> bool {
    let name = model.to_lowercase();
    let mut parts = name.split(|c: char| !c.is_ascii_alphanumeric());
    let is_other = |part: &str| NOT_FOR_CHAT.split(' ').any(|start| part.starts_with(start));
    !name.contains("embed") && !parts.any(is_other)
}

impl ActiveTurn<'_> {
    /// Makes requests until one is answered, or the retries or the provider's timeout run out. The
    /// last failure is returned with advice for the user.
    async fn answer(&mut self) -> Result<AdapterAnswer, Failure> {
        let provider = &self.participant.provider;
        if let Some(problem) = &provider.problem {
            return Err(problem.clone());
        }

        // Compiling the adapter and queueing are our own delays, so the deadline starts after them.
        let adapter = provider.adapter.ready().await?;
        let _cli_slot =
            if provider.is_cli() { Some(crate::process::acquire_cli_slot().await) } else { None };
        let _slot = IN_FLIGHT.acquire().await;
        let deadline = Instant::now() + provider.timeout;
        let left = || deadline.saturating_duration_since(Instant::now());

        if self.model.is_none() && provider.grant.http.is_some() && provider.adapter.is_built_in {
            let listed = self.first_listed_chat_model(&adapter, left()).await;
            self.model = Some(listed.map_err(|failure| self.with_advice(failure, left()))?);
            self.row = provider.catalog.row(self.model.as_deref());
        }

        let owner = self.full_name();
        conversation::drop_foreign(&mut self.prompt, &owner);
        self.tries.renew_retries();

        loop {
            let failure = match self.try_once(&adapter, left()).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            match self.tries.next_wait(&failure).filter(|wait| *wait < left()) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(self.with_advice(failure, left())),
            }
        }
    }

    /// Returns the name of the model that is asked, as `provider:model`.
    fn full_name(&self) -> String {
        format!("{}:{}", self.participant.provider.name, self.model.as_deref().unwrap_or("default"))
    }

    /// Asks the provider for its models, within `time`, and returns the first that can chat. This
    /// stands in for a default model, since no one model is on every local server.
    async fn first_listed_chat_model(
        &mut self,
        adapter: &CompiledAdapter,
        time: Duration,
    ) -> Result<String, Failure> {
        let provider = &self.participant.provider;
        let listed = adapter.list_models(&provider.call(None, Map::new()), time).await?;
        let model = listed.into_iter().find(|model| can_chat(model)).ok_or_else(|| {
            Failure::new(
                FailureKind::UnknownModel,
                format!(
                    "{0} lists no chat model. Load one, or name it as {0}:MODEL.",
                    provider.name
                ),
            )
        })?;
        self.notes.push(format!(
            "No model was named, so the first that {} lists was asked: {model}.",
            provider.name
        ));
        Ok(model)
    }

    /// Makes one request within `time`: reserves its cost, calls the adapter, and records what was
    /// spent. A blank answer is a failure.
    async fn try_once(
        &mut self,
        adapter: &CompiledAdapter,
        time: Duration,
    ) -> Result<AdapterAnswer, Failure> {
        let provider = &self.participant.provider;
        let budget = self.batch.budget;
        let estimate = || Estimate::new(provider, self.model.as_deref(), &self.row, &self.prompt);
        let unsettled_cost = cost_without_usage(provider, self.model.as_deref());
        let permit = budget
            .reserve(self.full_name(), unsettled_cost, self.batch.turns_under_way, estimate)
            .await?;
        let reservation = permit.reservation.as_ref();
        if let Some(caveat) = reservation.and_then(|reservation| reservation.caveat.as_ref()) {
            self.warn_once(caveat);
        }

        let mut call = provider.call(self.model.as_deref(), self.adapter_options(reservation));
        let listener = self.batch.listener.clone();
        let turn = self.id.clone();
        call.on_progress = Some(Arc::new(move |answer_bytes, reasoning_bytes| {
            listener(Event::Received { turn: &turn, answer_bytes, reasoning_bytes });
        }));
        let written = Arc::new(Mutex::new(String::new()));
        call.on_text = self.text_listener(&written);

        let outcome = adapter.complete(&call, &self.prompt, time).await;
        let written = written.lock();
        if outcome.result.is_err() && !written.trim().is_empty() {
            self.broken_off.push(written.as_str().into());
        }
        self.record_spending(permit, &outcome);

        let answer = outcome.result?;
        if answer.text.trim().is_empty() {
            return Err(Failure::new(FailureKind::Empty, "The model's answer was empty."));
        }
        Ok(answer)
    }

    /// Sends `warning` to the front end and adds it to the reply's notes, unless an earlier request
    /// of this turn already has.
    fn warn_once(&mut self, warning: &str) {
        if self.notes.iter().all(|note| note != warning) {
            (self.batch.listener)(Event::Warning(&format!("{}: {warning}", self.participant.id)));
            self.notes.push(warning.to_owned());
        }
    }

    /// Returns the adapter's options for the next request: the provider's own, the output limit of
    /// any `reservation`, a CLI's access, the conversation, and the workarounds so far.
    fn adapter_options(&self, reservation: Option<&Reservation>) -> Map<String, Value> {
        let provider = &self.participant.provider;
        let mut options = provider.options_for(&self.row.facts);
        if let Some(reservation) = reservation {
            options.insert("output_cap".into(), reservation.output_cap.into());
        }
        if provider.is_cli() {
            options.insert("access".into(), self.prompt.access.name().into());
        }
        options.extend(conversation::options(&self.prompt, self.batch.run_id));
        if !self.tries.workarounds.is_empty() {
            options.insert("workarounds".into(), self.tries.workarounds.clone().into());
        }
        options
    }

    /// Prices a request's `outcome`, settles its `permit` with the budget, and adds its usage and
    /// cost to this turn's.
    fn record_spending(&mut self, permit: Permit, outcome: &CallOutcome<AdapterAnswer>) {
        let cost = self.cost_of(outcome, price::cost);
        let usage = outcome.spent.iter().copied().reduce(|a, b| a + b);
        let (held_usd, note) =
            self.batch.budget.settle(permit, outcome.result.is_ok(), cost, usage);
        self.held_usd += held_usd;
        self.notes.extend(note);

        let used_cache = usage.is_some_and(|usage| usage.used_cache());
        let in_full = if used_cache { self.cost_of(outcome, price::without_cache) } else { cost };
        self.cost = self.cost + cost;
        self.cost_without_cache = self.cost_without_cache + in_full;
        self.spent.extend(&outcome.spent);
    }

    /// Returns the callback that receives an answer's text as it streams in. The callback shows the
    /// text if a terminal is watching, and copies it into `written` if the prompt keeps answers
    /// that break off. `None` if neither is needed, which spares the adapter the work.
    fn text_listener(&self, written: &Arc<Mutex<String>>) -> Option<OnText> {
        let watcher = self.batch.is_live.then(|| (self.batch.listener.clone(), self.id.clone()));
        let written = self.prompt.keeps_broken_off.then(|| written.clone());
        if watcher.is_none() && written.is_none() {
            return None;
        }

        let tell = move |piece: &str, replaces: bool| {
            if let Some((listener, turn)) = &watcher {
                listener(Event::Text { turn, piece, replaces });
            }
            if let Some(written) = &written {
                let mut written = written.lock();
                if replaces {
                    written.clear();
                }
                if written.len() < limits::ANSWER_BYTES {
                    written.push_str(piece);
                }
            }
        };
        // Discard any text that an earlier try has shown.
        tell("", true);
        Some(Arc::new(tell))
    }

    /// Returns the cost of a request's `outcome`, with `price` applied to each usage that it
    /// reported.
    ///
    /// The model that answered is priced if its price is known, and otherwise the one that was
    /// asked. A request with no usage costs nothing, unless it may have been billed all the same.
    fn cost_of(
        &self,
        outcome: &CallOutcome<AdapterAnswer>,
        price: fn(&Provider, Option<&str>, &Usage) -> Cost,
    ) -> Cost {
        let provider = &self.participant.provider;
        let requested = self.model.as_deref();

        // A price that the user set for the requested name holds whatever the reply calls the
        // model, unless the user priced that name too.
        let billed = provider.billed_model(requested);
        let has_users_price = |model| provider.catalog.stated(model).price.is_some();
        let served = outcome.result.as_ref().ok().and_then(|answer| answer.served_model.as_deref());
        let served = served
            .filter(|served| has_users_price(Some(served)) || !has_users_price(billed.as_deref()));

        let priced = |usage| match price(provider, served.or(requested), usage) {
            Cost::Unknown => price(provider, requested, usage),
            cost => cost,
        };
        match outcome.spent.iter().map(priced).reduce(|a, b| a + b) {
            Some(cost) => cost,
            None if may_be_billed(outcome) => cost_without_usage(provider, requested),
            None => Cost::Nothing,
        }
    }

    /// Rewrites `failure`'s message for the user. The key is masked, the HTTP status is put in
    /// front, and advice is appended from what only the host knows, such as the setting or the
    /// variable to change. `left` is the time until the turn's deadline.
    fn with_advice(&self, mut failure: Failure, left: Duration) -> Failure {
        let provider = &self.participant.provider;
        if let Some(http) = &provider.grant.http
            && failure.status.is_none_or(|status| status < 400)
        {
            failure.message = http.without_key(&failure.message);
        }
        if let Some(status) = failure.status
            && status >= 400
            && !failure.message.contains(&format!("HTTP {status}"))
        {
            failure.message = format!("HTTP {status}: {}", failure.message);
        }

        let advice = match (failure.kind, failure.retry_after, &provider.key_variable) {
            (FailureKind::Timeout, ..) if left.is_zero() => {
                failure.message = format!("Timed out after {} s.", provider.timeout.as_secs_f64());
                format!("To wait longer, raise {}.", provider.timeout_setting())
            }
            (_, Some(wait), _) => {
                format!("The provider asks for a wait of {} s.", wait.as_secs_f64().ceil())
            }
            (FailureKind::Auth, _, Some(variable)) if !failure.message.contains(variable) => {
                format!("Check {variable}.")
            }
            (FailureKind::TooLong, ..) if failure.status == Some(429) => {
                "That is more than the plan allows at once. Send less context, or raise the plan's limit.".into()
            }
            (FailureKind::TooLong, ..) if failure.status.is_some() => {
                let window =
                    self.row.facts.window.map(|tokens| format!(", and the window {tokens} tokens"));
                format!(
                    "The prompt has {} bytes{}. Send less context, or choose a model with a larger window.",
                    self.prompt.text_bytes(),
                    window.unwrap_or_default()
                )
            }
            (FailureKind::UnknownModel, ..) if self.row.is_retired() => {
                let successor = self.row.successor.as_ref().map(|model| format!(" Try {model}."));
                let day = self.row.retires.as_deref().unwrap_or_default();
                format!("It was retired on {day}.{}", successor.unwrap_or_default())
            }
            _ => match provider.url_advice(&failure) {
                Some(advice) => advice,
                None => return failure,
            },
        };
        failure.message = format!("{}. {advice}", failure.message.trim_end_matches('.'));
        failure
    }

    /// Builds the turn's reply from its final `answer` or failure, with all that its requests
    /// spent.
    fn into_reply(mut self, answer: Result<AdapterAnswer, Failure>) -> Reply {
        let text = answer.as_ref().map(|answer| answer.text.trim().into()).map_err(Failure::clone);
        let provider = &self.participant.provider;
        let access = &self.prompt.access;
        let mut reply = Reply {
            usage: self.spent.iter().copied().reduce(|a, b| a + b),
            cost: self.cost,
            cost_without_cache: self.cost_without_cache,
            notes: std::mem::take(&mut self.notes),
            broken_off: std::mem::take(&mut self.broken_off),
            requested_model: self.model.clone(),
            held_usd: self.held_usd,
            was_sent: provider.problem.is_none(),
            effort: self.prompt.effort.clone(),
            access: provider.is_cli().then(|| access.name().into()),
            ..self.participant.reply(text)
        };

        // A CLI that may use the project should run in a sandbox, and the user is told if it
        // didn't.
        if *access != Access::TextOnly
            && let Some(cli) = &provider.grant.process
            && let Some(why) = cli.confinement(access).why_no_sandbox()
        {
            reply.notes.push(format!(
                "Its reads and writes were limited only by the CLI itself, as {why}."
            ));
        }
        if let Ok(answer) = answer {
            self.describe_answer(&mut reply, answer);
            self.check_for_cut_input(&mut reply);
        }
        reply
    }

    /// Fills in `reply` with which model gave `answer`, how the answer ended, and its memo. Adds a
    /// note if another model answered, or if the answer was cut off.
    fn describe_answer(&self, reply: &mut Reply, answer: AdapterAnswer) {
        let provider = &self.participant.provider;
        let is_alias = answer.model_is_alias
            || self.model.as_ref().is_some_and(|model| provider.is_alias(model));
        reply.attribution = match answer.rerouted_to {
            Some(_) => Attribution::Mismatch,
            None => Attribution::compare(
                self.model.as_deref(),
                answer.served_model.as_deref(),
                is_alias,
            ),
        };
        reply.served_model = answer.rerouted_to.or(answer.served_model);
        reply.display_label = answer.label;
        reply.finish = answer.finish;
        reply.notes.extend(answer.notes);

        // After a mismatch the memo is dropped, since another model's reasoning must not reach the
        // one that is asked next time.
        if reply.attribution != Attribution::Mismatch {
            reply.memo = answer
                .memo
                .map(|text| conversation::memo(self.full_name(), text, self.spent.last()));
        } else if let Some(served) = &reply.served_model {
            let requested = self.model.as_deref().unwrap_or("the default model");
            reply.notes.push(format!(
                "Model mismatch: {requested} was requested, and {served} answered. It doesn't count \
                 towards agreement. If both name one model, add {requested} to the provider's `aliases`."
            ));
        }

        let cut_by = match answer.finish {
            Finish::Complete => return,
            Finish::Length => "This answer was cut off at the token limit.",
            Finish::Filtered => "This answer was cut off by the provider's content filter.",
        };
        reply.notes.push(cut_by.into());
    }

    /// Marks `reply` if the provider's token count shows that it read only a part of the prompt.
    /// For a provider that is known to cut, the count is also kept, to check the next turn against.
    fn check_for_cut_input(&mut self, reply: &mut Reply) {
        let Some(read) = self.spent.last().map(|usage| usage.input) else { return };
        let cuts_input = self.participant.provider.cuts_input();
        if reply.attribution == Attribution::Mismatch {
            // Another model's tokenizer can't be compared with the earlier turns', or the next
            // one's.
            for message in &mut self.prompt.messages {
                message.prompt_size = None;
            }
        } else if cuts_input && self.prompt.memo_tokens() == 0 {
            // With memos, the count would depend on whether the provider took them.
            let bytes = self.prompt.text_bytes();
            reply.prompt_size = Some(PromptSize { owner: self.full_name(), bytes, tokens: read });
        }

        if let Some(least) = cut_input::detect(&self.prompt, read, cuts_input) {
            reply.input_cut = true;
            reply.notes.push(format!(
                "This answer is based on cut input: the provider read {read} tokens of a prompt that has \
                 {least} or more. Raise the model's context window, or send less."
            ));
        }
    }
}

/// Returns whether a request may have been billed, whatever usage it reported. That is so if the
/// provider accepted it, or if it failed with no HTTP status in a way that suggests that the model
/// was at work.
fn may_be_billed(outcome: &CallOutcome<AdapterAnswer>) -> bool {
    let Err(failure) = &outcome.result else { return true };
    let was_at_work =
        matches!(failure.kind, FailureKind::Timeout | FailureKind::TooLong | FailureKind::Empty);
    outcome.was_accepted || (failure.status.is_none() && was_at_work)
}
