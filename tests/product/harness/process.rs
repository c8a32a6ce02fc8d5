use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

/// A server, killed when dropped.
pub struct Process {
    child: Child,
    log: Arc<Mutex<String>>,
    pub url: String,
}

impl Process {
    /// Returns once it listens. Its log goes to the test's output.
    pub async fn start(command: Command) -> Self {
        Self::try_start(command).await.expect("the server ended before it listened")
    }

    /// For a server of another make, which says nothing of where it listens.
    pub fn spawn(mut command: Command) -> Self {
        Self { child: command.spawn().unwrap(), log: Arc::default(), url: String::new() }
    }

    pub async fn try_start(mut command: Command) -> Option<Self> {
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut process = Self::spawn(command);
        let log = BufReader::new(process.child.stderr.take().unwrap());
        let kept = process.log.clone();
        let (found, mut address) = tokio::sync::mpsc::unbounded_channel();
        std::thread::spawn(move || {
            for line in log.lines().map_while(Result::ok) {
                eprintln!("{line}");
                kept.lock().unwrap().extend([&line, "\n"]);
                if let Some((_, url)) = line.split_once("listening on ") {
                    // In a JSON log, a quote ends the message.
                    let _ = found.send(url.split('"').next().unwrap().to_owned());
                }
            }
        });
        process.url = address.recv().await?;
        Some(process)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub async fn until_logged(&self, text: &str) {
        super::until(&format!("the log says {text}"), async || self.log().contains(text)).await;
    }

    /// `name` is such as `TERM`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.id());
        let sent = Command::new("sh").args(["-c", &kill]).status();
        assert!(sent.unwrap().success());
    }

    pub async fn until_ended_well(mut self) {
        super::until("the process ends", async || self.child.try_wait().unwrap().is_some()).await;
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{status}, after this log:\n{}", self.log());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
