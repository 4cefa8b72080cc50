//! The `email` step in live traffic.

use evalgate_core::execution::Execution;
use evalgate_models::Guard;
use evalgate_testkit::FakeSmtp;

use crate::*;

const FLOW: &str = "steps: [{reply: {text: Thanks.}}, \
    {email: {connection: fake, to: staff@shop.example, subject: 'Re: {{ input }}', body: '{{ input }}', stub: unsent}}]";

async fn send(url: &str, password: Option<&str>, network: Network, input: &str) -> Execution {
    let spec = ConnectionSpec { from: Some("Shop <bot@shop.example>".into()), ..spec(Provider::Smtp, url) };
    runnable(FLOW).execute(case(input), &models(&spec, password, network), LIVE, TIMEOUT).await.0
}

#[tokio::test]
async fn mail_is_sent_and_a_users_text_stays_text() {
    let smtp = FakeSmtp::start();
    let input = "Hi\r\nBcc: spy@shop.example\r\n.\r\nRCPT TO:<spy@shop.example>";
    let execution = send(&smtp.url, None, Network::default(), input).await;
    assert_eq!((execution.output.as_deref(), &execution.steps[1].would_send), (Some("Thanks."), &None));
    let [mail] = smtp.mails().try_into().unwrap();
    assert_eq!((mail.from, mail.to), ("bot@shop.example".to_owned(), vec!["staff@shop.example".to_owned()]));
    let (headers, body) = mail.text.split_once("\n\n").unwrap();
    assert!(headers.contains("\nSubject: Re: Hi Bcc:") && !headers.contains("\nBcc:"), "{headers}");
    assert_eq!(body.trim_end(), input.replace('\r', ""));
}

#[tokio::test]
async fn the_guard_holds_for_an_address_and_for_what_a_name_resolves_to() {
    let smtp = FakeSmtp::start();
    let guarded = |listed: &str| Network::guarded(Guard::new(listed).unwrap());
    for url in [smtp.url.clone(), smtp.url.replace("127.0.0.1", "localhost")] {
        let failure = send(&url, None, guarded(""), "Hi").await.failure.unwrap();
        assert!(failure.message.contains("EVALGATE_ALLOW_HOSTS"), "{}", failure.message);
    }
    assert_eq!(smtp.connections(), 0);
    assert_eq!(send(&smtp.url, None, guarded(smtp.url.trim_start_matches("smtp://")), "Hi").await.failure, None);
    assert_eq!(smtp.mails().len(), 1);
}

#[tokio::test]
async fn a_password_is_never_sent_in_the_clear() {
    let smtp = FakeSmtp::start();
    let failure = send(&smtp.url, Some("correct horse"), Network::default(), "Hi").await.failure.unwrap();
    assert!(failure.message.contains("offers no TLS") && smtp.mails().is_empty(), "{}", failure.message);
    let failure =
        send(&smtp.url.replace("smtp:", "smtps:"), Some("correct horse"), Network::default(), "Hi").await.failure;
    assert!(failure.is_some() && smtp.mails().is_empty());
}
