//! A program on a pseudo-terminal, and the screen as a terminal would draw it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use brainstorm_testkit::{Scratch, wait_until};

const ROWS: u16 = 30;

pub struct Screen {
    child: Child,
    keyboard: File,
    columns: u16,
    written: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

pub struct Ended {
    /// What is left in view.
    pub screen: String,
    /// Every byte that the program wrote.
    pub raw: String,
    pub is_coloured: bool,
    /// The terminal had to break a line that was too long.
    pub has_broken_line: bool,
}

impl Screen {
    pub fn run(scratch: &Scratch, arguments: &[&str], columns: u16) -> Self {
        Self::spawn(scratch.command(arguments), columns)
    }

    /// With the shell's redirections in `arguments`.
    pub fn shell(scratch: &Scratch, arguments: &str, columns: u16) -> Self {
        let mut command = scratch.program("/bin/sh");
        command.args(["-c", &format!("exec \"$0\" {arguments}"), crate::BINARY]);
        Self::spawn(command, columns)
    }

    pub fn spawn(mut command: Command, columns: u16) -> Self {
        let (mut near, mut far) = (0, 0);
        let size = libc::winsize { ws_row: ROWS, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: `openpty` gives two new descriptors, and takes null for a name and for settings.
        let (near, far) = unsafe {
            assert_eq!(libc::openpty(&mut near, &mut far, null_mut(), null(), &size), 0);
            (File::from_raw_fd(near), OwnedFd::from_raw_fd(far))
        };
        // Copies close on exec, so that other tests' children don't hold the terminal open.
        let (mut near, copy) = (near.try_clone().unwrap(), || far.try_clone().unwrap());
        let child = command
            .env("TERM", "xterm")
            .stdin(copy())
            .stdout(copy())
            .stderr(copy())
            .spawn()
            .unwrap();
        let (keyboard, written) = (near.try_clone().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let writing = written.clone();
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = near.read(&mut buffer) {
                writing.lock().unwrap().extend_from_slice(&buffer[..count]);
            }
        });
        Self { child, keyboard, columns, written, reader }
    }

    /// Returns the screen once it shows all of `texts`.
    pub fn wait_for(&self, texts: &[&str]) -> String {
        let mut shown = String::new();
        wait_until(&format!("{texts:?} on the screen"), || {
            shown = drawn(&self.written.lock().unwrap(), self.columns).contents();
            texts.iter().all(|text| shown.contains(text))
        });
        shown
    }

    pub fn press(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    pub fn end(mut self) -> Ended {
        wait_until("the program's end", || {
            self.child.try_wait().unwrap().is_some() && self.reader.is_finished()
        });
        let written = self.written.lock().unwrap();
        let screen = drawn(&written, self.columns);
        let mut cells =
            (0..ROWS).flat_map(|row| (0..self.columns).map(move |column| (row, column)));
        Ended {
            is_coloured: cells.any(|(row, column)| {
                screen
                    .cell(row, column)
                    .is_some_and(|it| it.bold() || it.fgcolor() != vt100::Color::Default)
            }),
            has_broken_line: (ROWS / 2..ROWS).any(|row| screen.row_wrapped(row)),
            screen: screen.contents(),
            raw: String::from_utf8_lossy(&written).into_owned(),
        }
    }
}

fn drawn(bytes: &[u8], columns: u16) -> vt100::Screen {
    let mut parser = vt100::Parser::new(ROWS, columns, 0);
    parser.process(bytes);
    parser.screen().clone()
}
