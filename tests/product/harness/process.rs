use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// A server, killed when dropped.
pub struct Process {
    child: Child,
    pub url: String,
}

impl Process {
    /// Returns once it listens. Its log goes to the test's output.
    pub async fn start(mut command: Command) -> Self {
        let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut process = Self { child, url: String::new() };
        let log = BufReader::new(process.child.stderr.take().unwrap());
        let (found, mut address) = tokio::sync::mpsc::unbounded_channel();
        std::thread::spawn(move || {
            for line in log.lines().map_while(Result::ok) {
                eprintln!("{line}");
                if let Some((_, url)) = line.split_once("listening on ") {
                    let _ = found.send(url.to_owned());
                }
            }
        });
        process.url = address.recv().await.expect("the server ended before it listened");
        process
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
