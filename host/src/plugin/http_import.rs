//! Implements the `http` import. It counts a guest's requests, and hands them to [`crate::http`],
//! which checks and sends them.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::{ImportResult, http};
use super::call::HANDOVER_BYTES;
use super::guest::Guest;
use crate::failure::Failure;
use crate::http::Response;
use crate::limits::{self, GUEST_REQUESTS};

/// A request's body, which the host collects while the guest writes it.
#[derive(Default)]
pub struct Upload(Vec<u8>);

impl Guest {
    /// Removes an upload from the guest's resources, and returns its bytes.
    fn take_upload(&mut self, upload: Resource<Upload>) -> Result<Vec<u8>> {
        let Upload(body) = self.table.delete(upload)?;
        self.upload_bytes -= body.len();
        Ok(body)
    }
}

impl http::HostUpload for Guest {
    async fn new(&mut self) -> Result<Resource<Upload>> {
        Ok(self.table.push(Upload::default())?)
    }

    /// Appends `piece` to an upload. This memory is the host's, so the guest's memory limit doesn't
    /// cover it. A guest whose unsent uploads pass `HANDOVER_BYTES` is stopped.
    async fn write(&mut self, upload: Resource<Upload>, piece: Vec<u8>) -> Result<()> {
        self.upload_bytes += piece.len();
        if self.upload_bytes > HANDOVER_BYTES {
            let limit = limits::size(HANDOVER_BYTES);
            let message = format!(
                "The adapter wrote more than the limit of {limit} to send, and was stopped."
            );
            return Err(Failure::denied(message).into());
        }
        self.table.get_mut(&upload)?.0.extend_from_slice(&piece);
        Ok(())
    }

    async fn drop(&mut self, upload: Resource<Upload>) -> Result<()> {
        self.take_upload(upload).map(drop)
    }
}

impl http::Host for Guest {
    /// Sends a request as `send` does, with the bytes of `upload` as its body. The upload is used
    /// up.
    async fn send_upload(
        &mut self,
        method: String,
        path: String,
        headers: Vec<(String, String)>,
        upload: Resource<Upload>,
    ) -> ImportResult<Resource<Response>> {
        let body = self.take_upload(upload)?;
        self.send(method, path, headers, body).await
    }

    /// Sends a request under the guest's HTTP grant, and returns a handle to the response. The
    /// guest
    /// gets a `Denied` failure if it has no grant, or has used up its requests for this call.
    async fn send(
        &mut self,
        method: String,
        path: String,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    ) -> ImportResult<Resource<Response>> {
        self.requests = self.requests.saturating_add(1);
        let sent = match &self.grant.http {
            None => {
                Err(Failure::denied("The adapter tried to send a request, and has no HTTP grant."))
            }
            Some(_) if self.requests > GUEST_REQUESTS => Err(Failure::denied(format!(
                "The adapter passed its limit of {GUEST_REQUESTS} requests for one call."
            ))),
            Some(grant) => grant.send(&method, &path, headers, body).await,
        };

        Ok(match sent {
            Ok(response) => {
                self.last_response = Some((response.status, response.url.clone()));
                Ok(self.table.push(response)?)
            }
            Err(failure) => Err(failure.into()),
        })
    }
}

impl http::HostResponse for Guest {
    async fn status(&mut self, response: Resource<Response>) -> Result<u16> {
        Ok(self.table.get(&response)?.status)
    }

    async fn header(
        &mut self,
        response: Resource<Response>,
        name: String,
    ) -> Result<Option<String>> {
        Ok(self.table.get(&response)?.header(&name))
    }

    async fn retry_after_ms(&mut self, response: Resource<Response>) -> Result<Option<u64>> {
        Ok(self.table.get(&response)?.retry_after().map(|wait| wait.as_millis() as u64))
    }

    async fn text(&mut self, response: Resource<Response>) -> ImportResult<String> {
        Ok(self.table.get_mut(&response)?.text().await.map_err(Into::into))
    }

    /// Waits for the response's next batch of server-sent events, and converts them to the guest's
    /// type.
    async fn next_events(
        &mut self,
        response: Resource<Response>,
    ) -> ImportResult<Vec<http::Event>> {
        let events = self.table.get_mut(&response)?.next_events().await;
        let convert = |event: crate::http::ServerSentEvent| http::Event {
            name: event.name,
            data: event.data,
        };
        Ok(events.map(|events| events.into_iter().map(convert).collect()).map_err(Into::into))
    }

    async fn next_chunk(&mut self, response: Resource<Response>) -> ImportResult<Vec<u8>> {
        Ok(self.table.get_mut(&response)?.next_chunk().await.map_err(Into::into))
    }

    /// Frees a response that the guest has dropped, and lets its connection be reused if it can be.
    async fn drop(&mut self, response: Resource<Response>) -> Result<()> {
        self.table.delete(response)?.release();
        Ok(())
    }
}
