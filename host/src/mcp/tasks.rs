//! The protocol's tasks extension: a job that the client polls by itself, out of the model's sight.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{
    self, CallToolResponse, CreateTaskResult, DetailedTask, TaskPayload, TaskStatus,
};
use rmcp::task_manager::current_timestamp;
use serde_json::json;

use super::Service;
use super::jobs::Job;
use super::output::Rendered;
use crate::app::{self, Cache, Runs};
use crate::secret::scrubbed;
use crate::text;

/// A refusal or a hosted round is over sooner, and is not worth a poll.
pub const AFTER: Duration = Duration::from_millis(200);
const POLL_EVERY_MS: u64 = 1000;

pub struct Tasks {
    working: Mutex<HashMap<String, Arc<Task>>>,
    /// A task moves here when its job ends, and then expires as results do.
    ended: Cache<Arc<Task>>,
}

pub struct Task {
    /// Not the session's id, since a session takes several calls.
    id: String,
    job: Arc<Job>,
    created_at: String,
    ended_at: OnceLock<String>,
}

impl Tasks {
    pub fn new(runs: &Runs) -> Self {
        Self { working: Mutex::default(), ended: runs.new_cache() }
    }

    fn working(&self) -> MutexGuard<'_, HashMap<String, Arc<Task>>> {
        self.working.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn start(service: &Arc<Service>, job: Arc<Job>) -> CreateTaskResult {
    let (id, created_at) = (app::new_id(), current_timestamp());
    let task = Arc::new(Task { id, job, created_at, ended_at: OnceLock::new() });
    let created = CreateTaskResult::new(task.working());
    service.tasks.working().insert(task.id.clone(), task.clone());
    let service = service.clone();
    tokio::spawn(async move {
        let bytes = task.job.ended().await.bytes();
        task.ended_at.get_or_init(current_timestamp);
        service.tasks.ended.put(&task.id, task.clone(), bytes);
        service.tasks.working().remove(&task.id);
    });
    created
}

pub fn find(service: &Service, id: &str) -> Result<Arc<Task>, ErrorData> {
    let working = service.tasks.working().get(id).cloned();
    working.or_else(|| service.tasks.ended.get(id)).ok_or_else(|| {
        let id = text::shorten(id, 80);
        let message = format!("Task not found or expired: `{id}`. Call the tool again.");
        ErrorData::invalid_params(message, None)
    })
}

impl Task {
    /// It states no time to live: that would count from its start, and work in progress never expires.
    fn working(&self) -> model::Task {
        model::Task::new(&self.id, TaskStatus::Working, &self.created_at, current_timestamp())
            .with_status_message(scrubbed(self.job.current_stage()))
            .with_poll_interval_ms(POLL_EVERY_MS)
    }

    pub fn state(&self) -> DetailedTask {
        let mut task = self.working();
        let Some(result) = self.job.result() else {
            return DetailedTask::new(task, TaskPayload::Working);
        };
        task.status_message = None;
        task.last_updated_at = self.ended_at.get_or_init(current_timestamp).clone();
        let was_cancelled = self.job.was_cancelled();
        DetailedTask::new(
            task,
            if was_cancelled { TaskPayload::Cancelled } else { payload(&result) },
        )
    }

    pub async fn cancel(&self) {
        self.job.cancel();
        self.job.ended().await;
    }
}

/// A result with `isError` is still a completed task.
fn payload(result: &Rendered) -> TaskPayload {
    match result.page(1) {
        Ok(CallToolResponse::Complete(result)) => {
            TaskPayload::Completed { result: model::object(json!(result)) }
        }
        _ => {
            let error = ErrorData::internal_error("This call can't be answered as a task.", None);
            TaskPayload::Failed { error: model::object(json!(error)) }
        }
    }
}
