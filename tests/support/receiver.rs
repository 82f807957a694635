//! An application that the webhook plugin calls. A test says how it answers.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

pub const SECRET: &str = "whsec_b25seSBmb3IgdGhlIHRlc3RzIG9mIERpc3Bvbm8=";

#[derive(Clone)]
pub struct Call {
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

/// The status with any further lines of the head, and the body.
type Answer = Arc<dyn Fn(&Call) -> (String, String) + Send + Sync>;

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    answer: Arc<Mutex<Answer>>,
}

impl Call {
    /// None for a check.
    pub fn records(&self) -> Vec<Value> {
        serde_json::from_str::<Value>(&self.body).unwrap()["data"]["records"]
            .as_array()
            .cloned()
            .unwrap_or_default()
    }

    pub fn has(&self, id: &str) -> bool {
        self.records().iter().any(|it| it["id"] == id)
    }
}

pub fn status(code: u16) -> (String, String) {
    (format!("{code} Whatever"), String::new())
}

impl Receiver {
    /// It answers 204.
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (url, answer): (_, Answer) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::new(|_| status(204)));
        let receiver = Self { url, calls: Arc::default(), answer: Arc::new(Mutex::new(answer)) };
        let own = receiver.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let own = own.clone();
                thread::spawn(move || own.serve(client));
            }
        });
        receiver
    }

    pub fn answer(&self, answer: impl Fn(&Call) -> (String, String) + Send + Sync + 'static) {
        *self.answer.lock().unwrap() = Arc::new(answer);
    }

    /// Those since this was last asked.
    pub fn calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    /// The ids in [`Self::calls`], sorted.
    pub fn ids(&self) -> Vec<String> {
        let records = self.calls().into_iter().flat_map(|call| call.records());
        let mut ids = Vec::from_iter(records.map(|it| it["id"].as_str().unwrap().to_owned()));
        ids.sort();
        ids
    }

    /// One of `[[plugins]]`, called `app`.
    pub fn table(&self) -> String {
        format!(
            "[[plugins]]\nname = 'app'\ncomponent = 'builtin:webhook'\nallow = [{:?}]\nsecrets.secret = 'WEBHOOK_SECRET'\n",
            self.url
        )
    }

    fn serve(&self, mut client: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(&client);
        let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let headers = BTreeMap::from_iter(lines.filter_map(|line| {
            line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned()))
        }));
        let body = std::io::read_to_string(reader.take(headers.get("content-length")?.parse().ok()?)).ok()?;
        let (call, answer) = (Call { headers, body }, self.answer.lock().unwrap().clone());
        self.calls.lock().unwrap().push(call.clone());
        let (head, body) = answer(&call);
        write!(client, "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
            .ok()
    }
}
