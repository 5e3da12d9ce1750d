//! Our requests, and the fake's answers, against GitHub's OpenAPI description.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::fake::Fake;
use super::*;

/// Uses every route of GitHub's that we know.
fn exchanges() -> Vec<(Request, u16, Value)> {
    let fake = Arc::new(Fake::new(Kind::GitHub));
    let job = Job::on(Kind::GitHub, fake.clone());
    job.server.close_issue("Add a mean.");
    fake.state().shown = vec![(None, Some(3))];
    job.find(&[division("high"), slow_guard()]);
    job.run();
    for copy in [job.posted("summary").remove(0), job.threads().remove(0)] {
        job.server.say("bot", Some(&copy).filter(|it| it.lines.is_some()), &copy.body);
    }
    job.run();
    job.reply("owner", "brainstorm dismiss Fine.");
    job.run();
    std::mem::take(&mut fake.state().exchanges)
}

struct Description(Value);

impl Description {
    fn operation(&self, method: &str, path: &str) -> &Value {
        let fits = |template: &str| {
            let is_same = |(part, own): (&str, &str)| {
                part == own || part.starts_with('{') && own != "comments"
            };
            template.split('/').count() == path.split('/').count()
                && template.split('/').zip(path.split('/')).all(is_same)
        };
        let mut described =
            self.0["paths"].as_object().unwrap().iter().filter(|(template, _)| fits(template));
        described.find_map(|(_, methods)| methods.get(method.to_lowercase())).expect(path)
    }

    fn resolved<'a>(&'a self, schema: &'a Value) -> &'a Value {
        schema["$ref"].as_str().map_or(schema, |name| self.0.pointer(&name[1..]).unwrap())
    }

    /// Every field of `value` is one that `schema` has, with its type. The fake leaves out the
    /// fields that we never read, so only a request `is_whole`.
    fn check(&self, value: &Value, schema: &Value, is_whole: bool, place: &str) {
        let schema = self.resolved(schema);
        let kind = match value {
            Value::Null => return assert_eq!(schema["nullable"], true, "{place}"),
            Value::Bool(_) => "boolean",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        assert_eq!(schema["type"], kind, "{place}");
        assert!(
            schema["enum"].as_array().is_none_or(|all| all.contains(value)),
            "{place}: {value}"
        );
        for item in value.as_array().into_iter().flatten() {
            self.check(item, &schema["items"], is_whole, place);
        }
        for (name, field) in value.as_object().into_iter().flatten() {
            self.check(field, &schema["properties"][name], is_whole, &format!("{place}.{name}"));
        }
        for name in schema["required"].as_array().into_iter().flatten().filter(|_| is_whole) {
            assert!(value.get(name.as_str().unwrap()).is_some(), "{place} lacks {name}");
        }
    }
}

#[test]
#[ignore = "needs GitHub's OpenAPI description: run .ci/steps/60-review-interop"]
fn the_requests_and_the_fakes_answers_are_as_github_describes_them() {
    let file = std::fs::read(interop::installed("GITHUB_OPENAPI")).unwrap();
    let description = Description(serde_json::from_slice(&file).unwrap());
    let mut operations = BTreeSet::new();
    for (request, status, answer) in exchanges().into_iter().filter(|it| it.0.path != "/graphql") {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let operation = description.operation(&request.method, path);
        let name = operation["operationId"].as_str().unwrap();
        operations.insert(name);
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let known = Vec::from_iter(parameters.map(|it| &description.resolved(it)["name"]));
        for (parameter, _) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            assert!(known.contains(&&json!(parameter)), "{name} takes no {parameter}");
        }
        let schema_of = |part: &'_ Value| {
            description.resolved(part)["content"]["application/json"]["schema"].clone()
        };
        if !request.body.is_empty() {
            description.check(&request.json, &schema_of(&operation["requestBody"]), true, name);
        }
        let response = operation["responses"].get(status.to_string());
        let response = response.unwrap_or_else(|| panic!("{name} never answers {status}"));
        if [200, 201].contains(&status) {
            description.check(&answer, &schema_of(response), false, name);
        }
    }
    assert_eq!(operations.len(), 15, "{operations:?}");
}
