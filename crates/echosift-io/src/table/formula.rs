//! Keeps text from running as a formula when a table is opened in a spreadsheet.
//!
//! Such text gets an apostrophe in front, which reading takes off again. Text that already looks
//! guarded gets one more, so no text changes on the way out and back.

/// Whether a spreadsheet could take `text` for a formula, once quotes and spaces are gone.
pub(super) fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches(|c: char| c == '\'' || c == '"' || c.is_whitespace());
    let harmless = || bare == "-" || bare.parse().is_ok_and(f64::is_finite);
    bare.starts_with(['=', '+', '-', '@']) && !harmless()
}

/// `text` as it was before it was written.
pub(super) fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}
