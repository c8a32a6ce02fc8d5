//! Undoes one layer of escapes, remembering where each byte came from.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) enum Escaping {
    Json,
    Percent,
    Html,
    /// The line breaks in wrapped base64, which is how APIs send files.
    Wrapping,
}

pub(super) struct Unescaped {
    pub bytes: Vec<u8>,
    /// For each escape, the offsets just after it: here, and in the source.
    escape_ends: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` where the source holds no such escape.
    pub fn new(source: &[u8], escaping: Escaping) -> Option<Self> {
        let (introducer, unescape): (u8, Unescape) = match escaping {
            Escaping::Json => (b'\\', unescape_json),
            Escaping::Percent => (b'%', unescape_percent),
            Escaping::Html => (b'&', unescape_html),
            Escaping::Wrapping => (b'\n', unwrap_base64),
        };
        let (mut bytes, mut escape_ends, mut done) = (Vec::new(), Vec::new(), 0);
        for start in memchr::memchr_iter(introducer, source) {
            if start < done {
                continue;
            }
            bytes.extend_from_slice(&source[done..start]);
            done = start;
            if let Some(length) = unescape(&source[start..], &mut bytes) {
                done += length;
                escape_ends.push((bytes.len(), done));
            }
        }
        if escape_ends.is_empty() {
            return None;
        }
        bytes.extend_from_slice(&source[done..]);
        Some(Self { bytes, escape_ends })
    }

    pub fn source_range(&self, range: Range<usize>) -> Range<usize> {
        self.source_offset(range.start)..self.source_offset(range.end)
    }

    fn source_offset(&self, offset: usize) -> usize {
        let passed = self.escape_ends.partition_point(|&(end, _)| end <= offset);
        let (end, source_end) = self.escape_ends[..passed].last().copied().unwrap_or_default();
        source_end + (offset - end)
    }
}

/// Appends what the escape at the start of the text stands for, and gives the escape's length.
type Unescape = fn(&[u8], &mut Vec<u8>) -> Option<usize>;

fn unescape_percent(text: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    plain.extend(hex::<1>(text.get(1..3)?)?);
    Some(3)
}

/// The references that encoders write, as in an error page that echoes a request.
fn unescape_html(text: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    let end = text.iter().take("&#x10FFFF;".len()).position(|&byte| byte == b';')?;
    let character = match str::from_utf8(&text[1..end]).ok()? {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        "plus" => '+',
        "sol" => '/',
        "equals" => '=',
        "lowbar" => '_',
        "period" => '.',
        other => {
            let digits = other.strip_prefix('#')?;
            let (digits, radix) =
                digits.strip_prefix(['x', 'X']).map_or((digits, 10), |it| (it, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)?
        }
    };
    plain.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(end + 1)
}

fn unwrap_base64(_line_break: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    const SHORTEST_LINE: usize = 60;
    let lines = plain.strip_suffix(b"\r").unwrap_or(plain);
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    lines.last_chunk::<SHORTEST_LINE>().filter(|line| line.iter().rev().all(is_base64))?;
    plain.truncate(lines.len());
    Some(1)
}

fn unescape_json(text: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    let unit = |at: usize| hex(text.get(at..at + 6)?.strip_prefix(b"\\u")?).map(u16::from_be_bytes);
    let (character, length) = match *text.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => (char::from(byte), 2),
        b'n' => ('\n', 2),
        b'r' => ('\r', 2),
        b't' => ('\t', 2),
        b'b' => ('\u{8}', 2),
        b'f' => ('\u{c}', 2),
        _ => {
            let character = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
            (character, 6 * character.len_utf16())
        }
    };
    plain.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(length)
}

fn hex<const N: usize>(digits: &[u8]) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(digits, &mut bytes).ok().map(|()| bytes)
}
