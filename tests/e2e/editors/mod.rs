//! The server as editors meet it: its listing, the protocol, HTTP, and the set-up commands.

mod agents;
mod doctor;
mod http;
mod install;
mod listing;
mod plugin;
mod protocol;
mod real;
pub mod remote;
mod tasks;
mod team;

use brainstorm_testkit::{Gate, Value, json};

use crate::debate::panel::{Panel, merged, usual};

const STATELESS: &str = "2026-07-28";
const KEY: &str = "made-up-key-0123456789";

/// Params as the stateless revision sends them: each request says who is asking.
fn stateless(params: Value, capabilities: Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientInfo": {"name": "testkit", "version": "1.0.0"},
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    merged(params, json!({"_meta": meta}))
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({"name": tool, "arguments": arguments})
}

/// The text of a tool's result.
#[track_caller]
fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

/// A panel that answers once the gate is open.
fn held_back() -> (Panel, Gate) {
    let gate = Gate::new();
    let held = gate.clone();
    (Panel::new(move |request| usual(request).behind(&held)), gate)
}
