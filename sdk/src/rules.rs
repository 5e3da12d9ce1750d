// The rules for which paths and headers an adapter may ask the host to send.
//
// The host compiles this same file with `include!`, so the SDK's test double can't differ from it.
// That is also why the file uses only the standard library, and why this is not a `//!` comment.

/// The headers that only the host may set, separated by spaces. They carry credentials, choose the
/// server or the route, or frame the message.
const HOST_HEADERS: &str = "accept-encoding api-key authorization connection content-length cookie \
    expect forwarded host proxy-authorization proxy-connection range te trailer transfer-encoding \
    upgrade x-api-key x-forwarded-host x-goog-api-key x-http-method x-http-method-override \
    x-method-override x-original-url x-rewrite-url";
const MAX_HEADERS: usize = 64;

/// The headers that are reserved under AWS SigV4. They are signed with the user's keys, and one of
/// them chooses the operation.
pub const AWS_HEADERS: &str = "x-amz-*";
/// The header that is reserved under a Google login, because it chooses who pays for the request.
pub const GOOGLE_HEADER: &str = "x-goog-user-project";

/// A route of a manifest, in a form that both the SDK and the host can borrow from their own types.
pub struct RoutePattern<'a> {
    pub method: &'a str,
    /// The path, in which `*` matches any text within one segment.
    pub path: &'a str,
    /// Whether a segment may hold `%2F`.
    pub encoded_slashes: bool,
}

/// Returns the index of the first route that allows the request, or an error message that says why
/// none does. `target` is the request's path with its query.
pub fn find_route<'a>(
    routes: impl IntoIterator<Item = RoutePattern<'a>>,
    method: &str,
    target: &str,
) -> Result<usize, String> {
    let path = plain_path(method, target)?;
    let has_encoded_slash = path.contains("%2F") || path.contains("%2f");

    let mut reason = "is not a route in its manifest";
    for (index, route) in routes.into_iter().enumerate() {
        if !route.method.eq_ignore_ascii_case(method) || !path_matches(route.path, path) {
            continue;
        }
        if route.encoded_slashes || !has_encoded_slash {
            return Ok(index);
        }
        reason = "is not a plain path: `%2F` needs `encoded_slashes` on its route";
    }
    Err(refusal(method, target, reason))
}

/// Returns true if `path` has as many segments as `pattern`, and each matches its counterpart.
fn path_matches(pattern: &str, path: &str) -> bool {
    let patterns = pattern.split('/');
    let segments = path.split('/');
    patterns.clone().count() == segments.clone().count()
        && patterns.zip(segments).all(|(pattern, segment)| wildcard_matches(pattern, segment))
}

/// Returns the path of `target` without its query. Fails if some server, however it decodes the
/// path, could take it to lead out of the base URL.
pub fn plain_path<'a>(method: &str, target: &'a str) -> Result<&'a str, String> {
    let path = target.split('?').next().unwrap_or(target);
    let decoded = percent_decode(path);
    let is_plain = path.starts_with('/')
        && !target.contains('#')
        && !decoded.contains("//")
        && !decoded.contains(|c: char| c.is_control() || "\\%;?#".contains(c))
        && !decoded.split('/').any(|segment| matches!(segment.trim(), "." | ".."));
    if !is_plain {
        return Err(refusal(method, target, "is not a plain path under the provider's base URL"));
    }
    Ok(path)
}

/// Fails if an adapter set too many headers, a malformed one, or one that only the host may set.
///
/// `reserved` names the further headers that the route's auth scheme uses. It may hold a `*`.
pub fn check_headers(headers: &[(String, String)], reserved: Option<&str>) -> Result<(), String> {
    if headers.len() > MAX_HEADERS {
        return Err(format!("The adapter set more than {MAX_HEADERS} headers."));
    }

    let reserved = reserved.map(str::to_ascii_lowercase);
    for (name, value) in headers {
        let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        if name.is_empty() || !name.chars().all(is_token) {
            return Err(invalid_header(name));
        }
        let lower = name.to_ascii_lowercase();
        let mut forbidden = HOST_HEADERS.split(' ').chain(reserved.as_deref());
        if forbidden.any(|pattern| wildcard_matches(pattern, &lower)) {
            return Err(format!(
                "The adapter tried to set the `{}` header, which only the host may set.",
                truncated(&lower, 60)
            ));
        }
        if value.contains(|c: char| c.is_ascii_control() && c != '\t') {
            return Err(invalid_header(name));
        }
    }
    Ok(())
}

/// Returns the error message for a header whose name or value is malformed.
pub fn invalid_header(name: &str) -> String {
    format!("The header `{}` is not valid.", truncated(name, 60))
}

/// Returns the error message for a request that is refused for `reason`.
fn refusal(method: &str, target: &str, reason: &str) -> String {
    let method = truncated(method, 20);
    let target = truncated(target, 200);
    format!("The adapter asked for `{method} {target}`, which {reason}. Nothing was sent.")
}

/// Cuts `text` to at most `max_bytes`, and adds an ellipsis if anything was cut.
fn truncated(text: &str, max_bytes: usize) -> String {
    let start = &text[..text.floor_char_boundary(max_bytes)];
    if start.len() < text.len() { format!("{start}…") } else { start.to_owned() }
}

/// Returns true if all of `text` matches `pattern`, in which each `*` stands for any text.
fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, after_prefix)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = after_prefix.rsplit_once('*').unwrap_or(("", after_prefix));
    let Some(mut rest) = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix))
    else {
        return false;
    };

    // The literal pieces between the first and the last `*` must occur in order.
    for literal in middle.split('*') {
        let Some((_, after)) = rest.split_once(literal) else { return false };
        rest = after;
    }
    true
}

/// Decodes the `%XX` escapes in `path`. A `%` that starts no escape is kept as it is.
fn percent_decode(path: &str) -> String {
    let mut pieces = path.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let digits =
            piece.get(..2).filter(|pair| pair.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let (byte, rest) = match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => (byte, &piece[2..]),
            None => (b'%', piece),
        };
        bytes.push(byte);
        bytes.extend_from_slice(rest.as_bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
