//! Short ways to say what a user does and sees.

use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::{Client, Store};

/// Takes the scripted model away.
pub const NO_MODEL: [(&str, &str); 3] =
    [("OPENAI_BASE_URL", ""), ("TOOLSMITH_MODEL", ""), ("TOOLSMITH_MODEL_PRICE", "")];

#[track_caller]
pub fn mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

/// `object` with `fields` over its own.
pub fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// One field of each item in a list.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// The body that saves a JavaScript tool on `shop`.
pub fn script(key: &str, body: &str) -> Value {
    let code = format!("export default async function (input) {{\n{body}\n}}");
    json!({
        "key": key,
        "connector": "shop",
        "description": "Runs some code.",
        "input_schema": {"type": "object"},
        "implementation": {"type": "javascript", "code": code},
    })
}

impl Client {
    pub fn at(url: &str, api_key: &str) -> Self {
        let mut client = Self::new(api_key);
        client.url = url.to_owned();
        client
    }

    /// A whole answer that need not be JSON, such as a build's events.
    pub async fn read(&self, path: &str) -> String {
        self.request(reqwest::Method::GET, path).send().await.unwrap().text().await.unwrap()
    }
}

impl Store {
    /// Writes a file beside the store, and gives its path.
    pub fn file(&self, name: &str, text: &str) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// All that a command says, which must end with `exit_code`.
    pub async fn says(&self, exit_code: i32, arguments: &[&str]) -> String {
        let output = self.cli(arguments).await;
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(exit_code), "{said}");
        said
    }

    /// What a backup would hold.
    pub async fn raw_contents(&self) -> String {
        let Some(url) = self.env.get("TOOLSMITH_DATABASE_URL") else {
            let read = |name| std::fs::read(self.folder.path().join(name)).unwrap_or_default();
            let bytes = ["toolsmith.db", "toolsmith.db-wal"].map(read).concat();
            return String::from_utf8_lossy(&bytes).into_owned();
        };
        let mut connection = PgConnection::connect(url).await.unwrap();
        let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'";
        let tables: Vec<String> =
            sqlx::query_scalar(tables).fetch_all(&mut connection).await.unwrap();
        sqlx::query("SET bytea_output = escape").execute(&mut connection).await.unwrap();
        let mut rows: Vec<String> = Vec::new();
        for table in tables {
            let all = AssertSqlSafe(format!("SELECT whole::text FROM {table} whole"));
            rows.extend(
                sqlx::query_scalar::<_, String>(all).fetch_all(&mut connection).await.unwrap(),
            );
        }
        rows.concat()
    }
}
