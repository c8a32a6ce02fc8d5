//! The parts that prompts are assembled from. The instructions themselves are in `prompts/`.

use shared::connections::Link;

use crate::job::Job;

/// Text between tags, or nothing if there is no text.
pub fn section(tag: &str, text: &str) -> String {
    let name = tag.split(' ').next().unwrap_or(tag);
    match text.trim() {
        "" => String::new(),
        // Fetched text must not be able to end its own section. In code and JSON, `\/` is still `/`.
        text => format!(
            "<{tag}>\n{}\n</{name}>\n",
            text.replace(&format!("</{name}>"), &format!("<\\/{name}>"))
        ),
    }
}

pub fn api(link: &Link, text: &str) -> String {
    let name = link.connector.profile.name.replace(['"', '<', '>', '\n'], " ");
    section(&format!("api key=\"{}\" name=\"{name}\"", link.key()), text)
}

pub fn notes(link: &Link) -> String {
    section("notes", &link.connector.notes.join("\n"))
}

pub fn brief(job: &Job) -> String {
    let requests = job.requests();
    let label = |index| match index {
        0 => "",
        last if last + 1 == requests.len() => "Change now, keeping the rest as it is: ",
        _ => "Changed since: ",
    };
    let lines =
        requests.iter().enumerate().map(|(index, text)| format!("{}{text}\n", label(index)));
    section("brief", &lines.collect::<String>())
        + &section("context", job.context().unwrap_or_default())
}
