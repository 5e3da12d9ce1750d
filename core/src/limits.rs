//! The fixed limits on a run's size, which docs/reference/limits.md lists for users.
//!
//! This module must not know the config, since no setting changes these limits.

pub const KB: usize = 1000;
pub const MIB: usize = 1 << 20;

/// The most bytes in the topic, context, files and diff of one call together.
pub const INPUT_BYTES: usize = 8 * MIB;
/// The most bytes in one answer.
pub const ANSWER_BYTES: usize = 2 * MIB;
/// The most seats on a panel.
pub const PARTICIPANTS: usize = 32;
/// The most rounds in a debate.
pub const ROUNDS: usize = 10;

/// Formats a size for a message, in the units in which the limits are stated: MiB, KB or bytes.
pub fn size(bytes: usize) -> String {
    match bytes {
        _ if bytes >= MIB && bytes.is_multiple_of(MIB) => format!("{} MiB", bytes / MIB),
        _ if bytes >= MIB => format!("{:.1} MiB", bytes as f64 / MIB as f64),
        _ if bytes >= KB => format!("{} KB", bytes.div_ceil(KB)),
        _ => format!("{bytes} bytes"),
    }
}

/// Fails with a message for the user if an input of `bytes` is over [`INPUT_BYTES`].
pub fn check_input(bytes: usize) -> anyhow::Result<()> {
    anyhow::ensure!(
        bytes <= INPUT_BYTES,
        "The input is {bytes} bytes, and the limit for one call is {} ({INPUT_BYTES} bytes). \
         Send less, or split it over several calls.",
        size(INPUT_BYTES)
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_given_in_the_largest_unit_that_it_reaches() {
        for (bytes, expected) in [
            (999, "999 bytes"),
            (KB, "1 KB"),
            (KB + 1, "2 KB"),
            (MIB, "1 MiB"),
            (MIB + MIB / 2, "1.5 MiB"),
        ] {
            assert_eq!(size(bytes), expected);
        }
    }

    #[test]
    fn an_input_may_be_as_large_as_the_limit() {
        assert!(check_input(INPUT_BYTES).is_ok());
        assert!(check_input(INPUT_BYTES + 1).unwrap_err().to_string().contains("8 MiB"));
    }
}
