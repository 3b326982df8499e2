//! How quick the way to a store has been, and so how far apart ranges may share a request.

use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How many requests one client has in flight.
pub(super) const MOST_REQUESTS: usize = 96;

/// What a request costs its sender, however near the store is.
const LEAST_REQUEST_SECONDS: f64 = 0.000_25;

/// Until so much has been received, or for so long, the bandwidth is not known.
const SAMPLE_BYTES: f64 = (1 << 20) as f64;
const SAMPLE_SECONDS: f64 = 0.1;

/// Older measurements count half once bodies have been arriving for this long.
const HALVING_SECONDS: f64 = 4.0;

const FIRST_GAP: u64 = 256 << 10;
const GAPS: RangeInclusive<u64> = 4 << 10..=2 << 20;

#[derive(Debug, Default)]
pub(crate) struct Link(Mutex<Measurements>);

#[derive(Debug, Default)]
struct Measurements {
    /// A moving average of the seconds until a reply starts.
    latency: Option<f64>,
    bytes: f64,
    /// The time in which any body was arriving.
    seconds: f64,
    /// The end of that time.
    counted_until: Option<Instant>,
}

impl Link {
    fn measurements(&self) -> MutexGuard<'_, Measurements> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A reply started after `latency`, and its `bytes` arrived `during` that time.
    pub(super) fn record(&self, latency: Duration, bytes: usize, during: RangeInclusive<Instant>) {
        let mut all = self.measurements();
        let latency = latency.as_secs_f64();
        all.latency = Some(all.latency.map_or(latency, |mean| mean + (latency - mean) / 8.0));
        let (start, end) = during.into_inner();
        let uncounted = all.counted_until.map_or(start, |counted| counted.max(start));
        all.seconds += end.saturating_duration_since(uncounted).as_secs_f64();
        all.counted_until = Some(uncounted.max(end));
        all.bytes += bytes as f64;
        if all.seconds > HALVING_SECONDS {
            all.seconds /= 2.0;
            all.bytes /= 2.0;
        }
    }

    /// How many bytes arrive in the time that one more request would add.
    pub(crate) fn gap_bytes(&self) -> u64 {
        let all = self.measurements();
        let is_measured = all.bytes >= SAMPLE_BYTES || all.seconds >= SAMPLE_SECONDS;
        let Some(latency) = all.latency.filter(|_| is_measured) else { return FIRST_GAP };
        let request_seconds = (latency / MOST_REQUESTS as f64).max(LEAST_REQUEST_SECONDS);
        ((request_seconds * all.bytes / all.seconds) as u64).clamp(*GAPS.start(), *GAPS.end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After ten bodies of a MiB have arrived together.
    fn gap(latency_ms: u64, transfer_ms: u64) -> u64 {
        let link = Link::default();
        let start = Instant::now();
        let end = start + Duration::from_millis(transfer_ms);
        for _ in 0..10 {
            link.record(Duration::from_millis(latency_ms), 1 << 20, start..=end);
        }
        link.gap_bytes() >> 10
    }

    #[test]
    fn the_gap_follows_latency_and_bandwidth() {
        assert_eq!(Link::default().gap_bytes(), FIRST_GAP);
        assert_eq!([gap(96, 30), gap(192, 30), gap(96, 300), gap(1, 30)], [341, 682, 34, 85]);
        assert_eq!([gap(96, 3000), gap(960, 1)], [4, 2048]);
    }
}
