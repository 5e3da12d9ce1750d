//! The tool definitions, which are sent to the model with every request.

use brainstorm_testkit::{Client, Hello, Scratch, Value, json};

use crate::BINARY;

fn tools(arguments: &[&str]) -> Vec<Value> {
    let scratch = Scratch::new(BINARY);
    let server = Client::spawn(scratch.command(arguments));
    server.initialize(&Hello::default());
    server.tools()
}

fn names(tools: &[Value]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn the_definitions_fit_their_budgets() {
    for (arguments, budget) in [(&[][..], 26_000), (&["--toolsets", "brainstorm"], 12_000)] {
        let bytes = json!({"tools": tools(arguments)}).to_string().len();
        println!("{arguments:?}: {bytes} bytes");
        assert!(bytes <= budget, "{arguments:?}: {bytes} bytes");
    }
}

fn assert_flat(schema: &Value, path: &str) {
    const PLAIN: &str = "type description enum minimum maximum items properties required";
    assert!(schema["type"].is_string(), "{path} has no single type");
    for key in schema.as_object().unwrap().keys() {
        assert!(PLAIN.split(' ').any(|plain| plain == key), "{path} has {key}");
    }
    if schema["type"] == "array" {
        assert_flat(&schema["items"], &format!("{path}[]"));
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        assert_flat(property, &format!("{path}.{name}"));
    }
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(schema["properties"][name.as_str().unwrap()].is_object(), "{path} lacks {name}");
    }
}

#[test]
fn every_tool_has_a_description_and_a_flat_schema() {
    for tool in tools(&[]) {
        let name = tool["name"].as_str().unwrap();
        assert!(tool["description"].as_str().unwrap().len() > 15, "{name}");
        assert_flat(&tool["inputSchema"], name);
    }
}

fn assert_described(schema: &Value, path: &str) {
    let properties = [&schema["properties"], &schema["items"]["properties"]];
    for (name, property) in properties.into_iter().filter_map(Value::as_object).flatten() {
        assert!(property["description"].is_string(), "{path}.{name} is not described");
        assert_described(property, &format!("{path}.{name}"));
    }
}

#[test]
fn every_argument_of_our_own_tools_is_described() {
    for tool in tools(&["--toolsets", "brainstorm"]) {
        assert_described(&tool["inputSchema"], tool["name"].as_str().unwrap());
    }
}

#[test]
fn annotations_say_which_tools_write_and_which_reach_out() {
    const WRITE: &str = "add_provider compare_todos compare_todo_update consensus-step \
                         session-revisit session-annotate";
    const STAY_LOCAL: &str = "list_providers brainstorm_history brainstorm_result compare_models \
        compare_diff compare_todos compare_status compare_todo_update panel analyze session-get \
        session-annotate";
    for tool in tools(&[]) {
        let (name, hints) = (tool["name"].as_str().unwrap(), &tool["annotations"]);
        let is_among = |names: &str| names.split(' ').any(|other| other == name);
        assert_eq!(hints["readOnlyHint"], !is_among(WRITE), "{name}");
        assert_eq!(hints["openWorldHint"] == false, is_among(STAY_LOCAL), "{name}");
        assert_eq!(hints["destructiveHint"], false, "{name}");
    }
}

#[test]
fn toolsets_narrow_the_list_and_the_flag_beats_the_variable() {
    let mut scratch = Scratch::new(BINARY);
    scratch.env("BRAINSTORM_TOOLSETS", "compare");
    let compare = scratch.serve().tools();
    let (results, others): (Vec<_>, Vec<_>) =
        names(&compare).into_iter().partition(|name| !name.starts_with("compare_"));
    assert_eq!((results, others.len()), (vec!["brainstorm_result"], 7));

    let server = Client::spawn(scratch.command(&["serve", "--toolsets", "brainstorm"]));
    server.initialize(&Hello::default());
    assert!(names(&server.tools()).contains(&"brainstorm_quick"));
    assert!(server.call("compare_models", json!({})).err().contains("Unknown tool"));
}

#[test]
fn the_flag_takes_what_the_variable_takes() {
    assert_eq!(tools(&["--toolsets", "all"]), tools(&[]));
    assert_eq!(
        tools(&["--toolsets=Compare, brainstorm"]),
        tools(&["--toolsets", "brainstorm", "--toolsets", "compare"])
    );
}
