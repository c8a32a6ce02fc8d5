//! Progress notifications, for a call that asked for them.

use std::time::Duration;

use rmcp::model::ProgressNotificationParam;

use super::server::Context;

const TICK: Duration = Duration::from_secs(2);

pub struct Progress<'a> {
    context: &'a Context,
}

impl<'a> Progress<'a> {
    pub fn asked_for(context: &'a Context) -> Option<Self> {
        context.meta.get_progress_token().map(|_| Self { context })
    }

    /// `position` must rise with each report. A client that has gone is no error.
    pub async fn report(&self, position: f64, message: String) {
        if let Some(token) = self.context.meta.get_progress_token() {
            let progress = ProgressNotificationParam::new(token, position).with_message(message);
            let _ = self.context.peer.notify_progress(progress).await;
        }
    }
}

/// Counts the seconds aloud during work that has no steps to report.
pub async fn ticking<T>(context: &Context, doing: &str, work: impl Future<Output = T>) -> T {
    let Some(progress) = Progress::asked_for(context) else { return work.await };
    let ticks = async {
        let mut seconds = 0.0;
        loop {
            tokio::time::sleep(TICK).await;
            seconds += TICK.as_secs_f64();
            progress.report(seconds, format!("{doing}, {seconds} s")).await;
        }
    };
    tokio::select! {
        done = work => done,
        never = ticks => never,
    }
}
