//! Finding an audition's cases in a long history.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Stdio;

use brainstorm_bench::git;

use crate::rows::{Effort, INSTANT, median, milliseconds, time};
use crate::subject::Subject;
use crate::workload;

const COMMITS: usize = 30_000;
const FILES: usize = 300;
const LINES: usize = 200;
const FIRST_SECOND: usize = 1_500_000_000;

/// No message names a cause, and no pair is sure enough to end the search early. So it follows
/// blame for as many fixes as it ever does, and each as far back as it reaches.
pub fn list(subject: &Subject, effort: Effort) -> Vec<String> {
    let endpoint = workload::endpoint(INSTANT);
    let home = subject.home(&endpoint);
    git(&home.scratch, &["init", "--initial-branch=main"]);
    let mut import = home.scratch.program("git");
    let mut import = import.args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
    let stream = history(effort.count(COMMITS).max(3 * FILES));
    import.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
    assert!(import.wait().unwrap().success());

    let list = || assert!(home.scratch.run(&["audition", "--list"]).ok().contains("20 faults"));
    vec![milliseconds(median(effort.count(3), || time(list)))]
}

/// Input for `git fast-import`. Each commit changes one line of one file, and every third is a fix.
/// Half of the fixes change the line that their file got last, and the others a much older one.
fn history(commits: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let first_lines =
        Vec::from_iter((0..LINES).map(|line| format!("value_{line} = read({line})\n")));
    let mut files = vec![(first_lines, 0); FILES];
    let mut stream = String::new();
    for number in 0..commits {
        let file = if number < FILES { number } else { random.usize(..FILES) };
        let (lines, last_edited) = &mut files[file];
        let is_fix = number % 3 == 0 && number >= FILES;
        if !is_fix || random.bool() {
            *last_edited = random.usize(..LINES);
        }
        lines[*last_edited] = format!("value_{last_edited} = read({number})\n");
        let subject = if is_fix { "Fix the reading" } else { "Read more" };
        let message = format!("{subject} (#{number})\n\n{}", workload::prose(number as u64, 300));
        let (time, text) = (FIRST_SECOND + number * 3600, lines.concat());
        write!(
            stream,
            "commit refs/heads/main\ncommitter bench <bench@example.invalid> {time} +0000\n\
             data {}\n{message}\nM 644 inline src/part{}/file{file}.py\ndata {}\n{text}\n",
            message.len(),
            file % 20,
            text.len()
        )
        .unwrap();
    }
    stream
}
