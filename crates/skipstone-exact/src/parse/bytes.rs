//! Blobs and UUIDs.

fn byte(hexadecimal: &[u8]) -> Option<u8> {
    let [high, low] = *hexadecimal else { return None };
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}

/// The bytes of `text`, in which `\xFF` is one byte and no other backslash is allowed.
pub(crate) fn blob(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split('\\').map(str::as_bytes);
    let mut bytes = pieces.next()?.to_vec();
    for piece in pieces {
        let (digits, rest) = piece.strip_prefix(b"x")?.split_at_checked(2)?;
        bytes.push(byte(digits)?);
        bytes.extend(rest);
    }
    Some(bytes)
}

pub(crate) fn uuid(text: &str) -> Option<Vec<u8>> {
    let text = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text);
    let digits: Vec<u8> = text.bytes().filter(|digit| *digit != b'-').collect();
    if digits.len() != 32 {
        return None;
    }
    digits.chunks(2).map(byte).collect()
}
