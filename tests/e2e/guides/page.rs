//! Finds the commands and their output in a Markdown page, and writes the page back.

use regex_lite::Regex;

/// A command in a `console` block, and the output that the page shows for it.
pub struct Example {
    /// The command without its `$ `. It has several lines after a `\` or with a here-document.
    pub command: String,
    pub output: Vec<String>,
}

enum Section {
    /// A line outside any `console` block.
    Line(String),
    Console(Vec<Example>),
}

/// A Markdown page. Only code blocks whose fence starts a line are recognized.
pub struct Page {
    sections: Vec<Section>,
    /// The lines of the page's `sh` blocks, which no test runs.
    pub unrun_lines: Vec<String>,
}

impl Page {
    pub fn parse(text: &str) -> Self {
        let mut page = Self { sections: Vec::new(), unrun_lines: Vec::new() };
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if !line.starts_with("```") {
                page.sections.push(Section::Line(line.to_owned()));
                continue;
            }

            let language = line.trim_start_matches('`');
            let fence = &line[..line.len() - language.len()];
            let body: Vec<&str> = lines.by_ref().take_while(|inner| *inner != fence).collect();
            if language == "console" {
                page.sections.push(Section::Console(parse_examples(&body)));
                continue;
            }

            if language == "sh" {
                let joined = body.join("\n").replace("\\\n", " ");
                page.unrun_lines.extend(joined.lines().map(str::to_owned));
            }
            for kept in [&[line][..], &body[..], &[fence][..]].concat() {
                page.sections.push(Section::Line(kept.to_owned()));
            }
        }
        page
    }

    /// Returns the examples of all `console` blocks, in the page's order.
    pub fn examples(&mut self) -> impl Iterator<Item = &mut Example> {
        self.sections.iter_mut().flat_map(|section| match section {
            Section::Line(_) => &mut [][..],
            Section::Console(examples) => &mut examples[..],
        })
    }

    /// Returns the page's Markdown, with the output that its examples have now.
    pub fn render(&self) -> String {
        let render_section = |section: &Section| match section {
            Section::Line(line) => format!("{line}\n"),
            Section::Console(examples) => render_console(examples),
        };
        self.sections.iter().map(render_section).collect()
    }
}

/// Splits the lines of a `console` block into its commands, each with its output.
fn parse_examples(body: &[&str]) -> Vec<Example> {
    let here_document = Regex::new(r"<< ?'?(\w+)'?").unwrap();
    let mut examples: Vec<Example> = Vec::new();
    let mut lines = body.iter().copied();
    while let Some(line) = lines.next() {
        let Some(first_line) = line.strip_prefix("$ ") else {
            let example = examples.last_mut().expect("a console block starts with `$ `");
            example.output.push(line.to_owned());
            continue;
        };

        let end_marker = here_document.captures(first_line).map(|found| found[1].to_owned());
        let goes_on_after = |last_line: &str| match &end_marker {
            Some(marker) => last_line != marker.as_str(),
            None => last_line.ends_with('\\'),
        };
        let mut command = vec![first_line];
        while goes_on_after(command[command.len() - 1]) {
            command.push(lines.next().expect("a command ends inside its block"));
        }
        examples.push(Example { command: command.join("\n"), output: Vec::new() });
    }
    examples
}

fn render_console(examples: &[Example]) -> String {
    let mut body = String::new();
    for example in examples {
        body += &format!("$ {}\n", example.command);
        for line in &example.output {
            body += &format!("{line}\n");
        }
    }

    // A report has code blocks of its own, which must not end the page's block.
    let mut fence = "```".to_owned();
    while body.contains(&fence) {
        fence.push('`');
    }
    format!("{fence}console\n{body}{fence}\n")
}

#[test]
fn a_page_gives_its_commands_and_is_written_back_unchanged() {
    let text = "Text.\n````console\n$ a \\\n  b\n```sh\n```\n$ cat << 'EOF'\n$ c\nEOF\n$ c\nd\n````\n\
                ```sh\ne \\\nf\n```\n";
    let mut page = Page::parse(text);
    let commands: Vec<String> = page.examples().map(|example| example.command.clone()).collect();
    assert_eq!(commands, ["a \\\n  b", "cat << 'EOF'\n$ c\nEOF", "c"]);
    assert_eq!(page.unrun_lines, ["e  f"]);
    assert_eq!(page.render(), text);
}
