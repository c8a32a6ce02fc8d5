use std::process::{Child, Command, ExitStatus};

use tempfile::NamedTempFile;

use super::until;

/// A command as a person runs it: both outputs in one place, and Ctrl-C. Killed when dropped.
pub struct Terminal {
    child: Child,
    screen: NamedTempFile,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let screen = NamedTempFile::new().unwrap();
        let output = || screen.as_file().try_clone().unwrap();
        Self { child: command.stdout(output()).stderr(output()).spawn().unwrap(), screen }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.screen.path()).unwrap()).into_owned()
    }

    /// Waits for `marker`, and gives the rest of its line.
    pub async fn after(&mut self, marker: &str) -> String {
        let mut rest = None;
        until(&format!("`{marker}` is shown"), async || {
            let has_ended = self.child.try_wait().unwrap().is_some();
            let text = self.text();
            let line = text.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            rest = line.map(|(line, _)| line.to_owned());
            assert!(rest.is_some() || !has_ended, "it ended without `{marker}`: {text}");
            rest.is_some()
        })
        .await;
        rest.unwrap()
    }

    /// Presses Ctrl-C, and waits for the end.
    pub async fn interrupt(&mut self) -> ExitStatus {
        let pid = self.child.id().to_string();
        assert!(Command::new("sh").args(["-c", "kill -INT $0", &pid]).status().unwrap().success());
        until("it has ended", async || self.child.try_wait().unwrap().is_some()).await;
        self.child.wait().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
