use std::time::{Duration, Instant};

/// The wall times of many goes at one thing, in rising order.
pub struct Timings(Vec<Duration>);

impl Timings {
    /// One after another. `work` is given the number of its round.
    pub async fn of(rounds: u32, mut work: impl AsyncFnMut(u32)) -> Self {
        let mut times = Vec::new();
        for round in 0..rounds {
            let began = Instant::now();
            work(round).await;
            times.push(began.elapsed());
        }
        times.into_iter().collect()
    }

    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }

    /// 100 gives the slowest.
    pub fn percentile(&self, percent: usize) -> Duration {
        self.0[(self.0.len() * percent).div_ceil(100).saturating_sub(1)]
    }

    pub fn median(&self) -> Duration {
        self.percentile(50)
    }
}

impl FromIterator<Duration> for Timings {
    fn from_iter<Times: IntoIterator<Item = Duration>>(times: Times) -> Self {
        let mut times = Vec::from_iter(times);
        times.sort_unstable();
        Self(times)
    }
}
