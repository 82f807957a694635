//! Refuses a file that Cedar's parser would need too much memory for. That builds a whole tree before it checks
//! its own limit on depth.

use crate::base::{Error, Result, Source};

/// Each `||` or `&&` of a chain is one level. The stack of the policy threads is sized for this.
pub const MAX_DEPTH: usize = 1000;
/// Words, strings and signs. Each can take the parser most of a kilobyte, and a rule has about 40.
const MAX_TOKENS: usize = 400_000;

pub fn check(source: &Source) -> Result<()> {
    let (mut bytes, mut tokens, mut depth) = (source.text.bytes().enumerate().peekable(), 0, 0usize);
    let is_of_a_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            _ if byte.is_ascii_whitespace() => continue,
            b'/' if bytes.next_if(|it| it.1 == b'/').is_some() => {
                while bytes.next_if(|it| !b"\r\n".contains(&it.1)).is_some() {}
                continue;
            }
            b'"' => {
                while let Some((_, byte)) = bytes.next().filter(|it| it.1 != b'"') {
                    bytes.next_if(|_| byte == b'\\');
                }
            }
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => while is_of_a_word(byte) && bytes.next_if(|it| is_of_a_word(it.1)).is_some() {},
        }
        tokens += 1;
        let error = if depth > MAX_DEPTH {
            Error::input(format!("brackets may be nested to a depth of {MAX_DEPTH} at most"))
                .hint("split the rule")
        } else if tokens > MAX_TOKENS {
            Error::input(format!("a file may have at most {MAX_TOKENS} words and signs"))
                .hint("split it into smaller ones")
        } else {
            continue;
        };
        // The line may be as long as the file, so it is not quoted.
        return Err(source.on_line(1 + crate::base::line_breaks(&source.text[..at]), None, error));
    }
    Ok(())
}
