//! Signs a request with AWS Signature Version 4 (SigV4).

use std::mem::take;

use http::{HeaderMap, Method};
use reqsign_aws_v4::constants::X_AMZ_CONTENT_SHA_256;
use reqsign_aws_v4::{Credential, PercentEncodingMode, RequestSigner};
use reqsign_core::hash::hex_sha256;
use reqsign_core::{Context, SignRequest};
use url::Url;

use crate::credentials::crypto::Ring;
use crate::credentials::machine::from_reqsign_error;
use crate::failure::Failure;

/// Returns a signer for a service, given by its signing name, in `region`.
pub(super) fn signer(service: &str, region: &str) -> RequestSigner {
    // Every service but S3 encodes the path once more, which shows in a model id's colon.
    RequestSigner::new(service, region).with_percent_encoding_mode(PercentEncodingMode::Double)
}

/// Signs a request with `keys`. It adds to `headers` the signature and the headers that the
/// signature covers, such as the date and the body's hash.
pub async fn sign(
    keys: &Credential,
    (service, region): (&str, &str),
    (method, url, body): (&Method, &Url, &[u8]),
    headers: &mut HeaderMap,
) -> Result<(), Failure> {
    let signing = async {
        let request = http::Request::builder().method(method).uri(url.as_str()).body(())?;
        let mut parts = request.into_parts().0;
        parts.headers = take(headers);
        parts.headers.insert(X_AMZ_CONTENT_SHA_256, hex_sha256(&Ring, body)?.parse()?);
        let context = Context::new().with_crypto(Ring);
        signer(service, region).sign_request(&context, &mut parts, Some(keys), None).await?;
        // The HTTP client adds the same host itself, in the form that the HTTP version needs.
        parts.headers.remove(http::header::HOST);
        reqsign_core::Result::Ok(parts.headers)
    };
    *headers = signing.await.map_err(|error| from_reqsign_error(&error))?;
    Ok(())
}
