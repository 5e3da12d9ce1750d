//! Makes the DPoP proof (RFC 9449) that a request comes from the holder of an `aws login` session's
//! private key.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;

use crate::credentials::auth_failure;
use crate::failure::Failure;

/// The size of a P-256 private key, and of each coordinate of its public point.
const NUMBER_BYTES: usize = 32;
/// The size of a public point: a marker byte, and then the two coordinates.
const POINT_BYTES: usize = 1 + 2 * NUMBER_BYTES;
/// The DER bytes that come before the private key: the format's version, which is 1, and the start
/// of a string of 32 bytes.
const BEFORE_PRIVATE_KEY: [u8; 5] = [0x02, 0x01, 0x01, 0x04, 0x20];

/// Returns the value of the `DPoP` header for a POST to `url`: a JWT that is signed with the
/// session's key.
pub fn proof(key_pem: &str, url: &str) -> Result<String, Failure> {
    let bad_key = || auth_failure("The session's key is not a P-256 key in PEM.");
    let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let random = SystemRandom::new();
    let key = key_pair(key_pem, &random).ok_or_else(bad_key)?;
    let (x, y) = key.public_key().as_ref()[1..].split_at(NUMBER_BYTES);

    let header = json!({
        "typ": "dpop+jwt",
        "alg": "ES256",
        "jwk": {"kty": "EC", "crv": "P-256", "x": encode(x), "y": encode(y)},
    });
    let claims = json!({
        "htm": "POST",
        "htu": url,
        "iat": jiff::Timestamp::now().as_second(),
        "jti": uuid::Uuid::new_v4().to_string(),
    });

    let header = encode(header.to_string().as_bytes());
    let claims = encode(claims.to_string().as_bytes());
    let signed = format!("{header}.{claims}");
    let signature = key.sign(&random, signed.as_bytes()).map_err(|_| bad_key())?;
    Ok(format!("{signed}.{}", encode(signature.as_ref())))
}

/// Parses a P-256 key in PEM, or returns `None` if it is not one.
///
/// `aws login` writes the key in the SEC 1 format, which ring can't read. That format starts with
/// the private key and ends with the public point, so both are cut out here. ring checks that they
/// belong together.
fn key_pair(pem: &str, random: &SystemRandom) -> Option<EcdsaKeyPair> {
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()?;
    let der = key.secret_der();
    let start = memchr::memmem::find(der, &BEFORE_PRIVATE_KEY)? + BEFORE_PRIVATE_KEY.len();
    let private = der[start..].first_chunk::<NUMBER_BYTES>()?;
    let public = der.last_chunk::<POINT_BYTES>()?;
    let algorithm = &ECDSA_P256_SHA256_FIXED_SIGNING;
    EcdsaKeyPair::from_private_key_and_public_key(algorithm, private, public, random).ok()
}
