use foldmark_transcript::secrets::{find, mask};
use proptest::prelude::*;

fn random(len: usize) -> String {
    "q7Zk2Xw9Lm4Tb8Rc".chars().cycle().take(len).collect()
}

#[test]
fn issued_tokens_are_masked_wherever_they_stand() {
    let tokens = [
        format!("sk-ant-api03-{}", random(40)),
        ["sk-", "proj-staging-billing-key-123"].concat(),
        format!("ghp_{}", random(36)),
        format!("AKIA{}", random(16).to_uppercase()),
        format!("xoxb-{}", random(30)),
        format!("eyJ{0}.eyJ{0}.{0}", random(20)),
    ];
    for token in tokens {
        assert_eq!(mask(&format!("鍵は{token}です")), "鍵は[REDACTED]です");
        assert_eq!(mask(&format!(r#"{{"out":"a\n{token}"}}"#)), r#"{"out":"a\n[REDACTED]"}"#);
    }
}

#[test]
fn values_of_secret_names_are_masked() {
    let places = [
        "export SERVICE_API_KEY=§",
        "password: §",
        "{\"client_secret\": \"§\"}",
        r#"{\"token\":\"§\"}"#,
        "curl -H 'Authorization: Bearer §' localhost",
        "redis://:§@cache:6379",
        "login --token § --verbose",
        "My password is §.",
        "/v1/items?api_key=§",
    ];
    for place in places {
        assert_eq!(mask(&place.replace('§', &random(24))), place.replace('§', "[REDACTED]"));
    }
    assert_eq!(mask(&["DB_PASSWORD=", "swordfish"].concat()), "DB_PASSWORD=[REDACTED]");
    assert_eq!(mask(&["password = '", "a(b)c;d!", "'"].concat()), "password = '[REDACTED]'");
}

#[test]
fn the_vaguer_a_name_the_more_random_its_value_must_be() {
    let masked = |place: &str, secret: &str| mask(&place.replace('§', secret)) == place.replace('§', "[REDACTED]");
    let vague = [
        "OPENAI_KEY=§",
        "API_KEY_PROD=§",
        "SECRET_KEY_BASE=§",
        "maps_key: \"§\"",
        "GITHUB_TOKEN_RELEASE_BOT=§",
        "SERVICE_CREDENTIALS=§",
        "git clone https://§@github.com/a/b",
        "Cookie: theme=dark; sid=§; lang=en-US",
        "set-cookie: session=§; Max-Age=31536000; Path=/",
        "curl --cookie 'auth=§' localhost",
    ];
    for place in vague {
        assert!(masked(place, &random(24)) && masked(place, &"9f86d081884c7d65".repeat(2)), "{place}");
        assert!(!masked(place, "billing_report"), "{place}");
    }
    let passwords = [
        "POSTGRES_PASSWORD: §",
        "env:\n  - DB_PASSWORD_PROD=§\n",
        "db:\n  password: §\r\n",
        "Server=db;Pwd=§;Uid=app",
        "host=db;password=§;",
        "Password=§;",
        "SMTP_PASS=§",
        "USER=app PASS=§ ./deploy",
        "RABBITMQ_DEFAULT_PASS: §",
        "machine example.org login app password §\n",
        "machine example.org\n  login app\n  password §\n",
        "db_pass = '§'",
    ];
    for place in passwords {
        assert!(masked(place, "correcthorse"), "{place}");
    }
    let plain = "PASS=1204 FAIL=0\nPASS: rounding\nthe login and password fields\n\
        test_reset_password: FAILED\nreset_password: PASSED\nfirst_pass = 'forward'\nlint_pass = \"unused\"\n\
        git checkout sk-1234-fix-login-redirect-loop\nPWD=/tmp/q7Zk2Xw9Lm4T\nPASSWORD_HASHER=bcrypt\nTOKEN_EXPIRY=864000000000\n\
        cache_key: 9f86d081884c7d659a2f\nAPI_KEY_ID=9f86d081884c7d659a2f\nISSUE_KEY=PLATFORM-12345\nS3_KEY=exports/q7Zk2Xw9Lm4T.csv\n\
        ssh://deploy-bot-production@host\n    password: SecretString\nTOKEN_ENDPOINT=https://a1b2c3d4.example/oauth2\n";
    assert_eq!(mask(plain), plain);
}

#[test]
fn a_setting_is_known_in_any_case_style_and_syntax() {
    let check =
        |place: &str, secret: &str| assert_eq!(mask(&place.replace('§', secret)), place.replace('§', "[REDACTED]"));
    let keys = [
        "KEY=§",
        "key: §",
        "DEPLOY_PAT=§",
        "stripeKey = \"§\"",
        "secretKeyBase: §",
        "secret-key-base: §",
        "{\"auth\": \"§\"}",
        "/blob?sig=§",
        "const API_KEY: &str = \"§\";",
        "os.environ[\"MAPS_KEY\"] = \"§\"",
        "setenv(\"API_TOKEN\", \"§\")",
        "<add key=\"ApiKey\" value=\"§\" />",
        "**API key:** §",
        "Authorization: §",
        "curl -b 'sid=§' localhost",
    ];
    keys.into_iter().for_each(|place| check(place, &random(24)));
    let passwords = [
        "const dbPass = \"§\"",
        "[client]\npassword = §\n",
        "spring.datasource.password=§",
        "host=db password=§ dbname=app",
        "<password>§</password>",
        "- name: DB_PASSWORD\n  value: §",
        "ENV DB_PASSWORD §",
        "login --password § --verbose",
        "JWT_SECRET=§",
    ];
    passwords.into_iter().for_each(|place| check(place, "correcthorse"));
    let plain = "password = new_value\nconnect(password=supplied)\nthe --password option is long\n[\"password\", \"username\"]\n\
        --- PASS: TestOAuth2Login\nkey: setup-go-linux-9f86d081884c7d65\nSSH_KEY=~/.ssh/id_ed25519\nauthor=q7Zk2Xw9Lm4T\n\
        session_id: 550e8400-e29b-41d4-a716-446655440000\nnext_page_token: q7Zk2Xw9Lm4Tb8Rc\ngit switch sk-fix-login-redirect-loop-v2\n";
    assert_eq!(mask(plain), plain);
    let uuid = "550e8400-e29b-41d4-a716-446655440000";
    ["Cookie: sessionid=§", "DEPLOY_KEY=§"].into_iter().for_each(|place| check(place, uuid));
    assert!(find(&format!("SESSION_ID={uuid} session_id={uuid}")).is_empty());
}

#[test]
fn a_colour_code_does_not_hide_a_token() {
    assert_eq!(mask(&format!("\x1b[1;31mghp_{}\x1b[0m", random(36))), "\x1b[1;31m[REDACTED]\x1b[0m");
}

#[test]
fn passwords_in_command_lines_are_masked() {
    let check =
        |place: &str, secret: &str| assert_eq!(mask(&place.replace('§', secret)), place.replace('§', "[REDACTED]"));
    for place in ["curl -s \\\n -u admin:§ localhost", "mysqldump -uroot -p§ app", "sshpass -p § ssh -p 22 host"] {
        check(place, "swordfish");
    }
    for place in ["deploy --password '§' now", "sshpass -p \"§\" ssh host"] {
        check(place, "sword fish");
    }
    let plain = "mysql -p app; mkdir -pv a\ndocker run -u app:app mysql -p3306:3306\ncurl -u me:$TOKEN localhost";
    assert_eq!(mask(plain), plain);
}

#[test]
fn a_private_key_is_masked_line_by_line() {
    let fence = |word: &str| format!("-----{word} RSA PRIVATE {}-----", "KEY");
    let key = |long: &str, short: &str| format!("{}\n{long}\n{long}\n{short}\n{}\ndone", fence("BEGIN"), fence("END"));
    let (plain, masked) = (key(&random(64), &random(12)), key("[REDACTED]", "[REDACTED]"));
    assert_eq!(mask(&plain), masked);
    assert_eq!(mask(&plain.replace('\n', "\\n")), masked.replace('\n', "\\n"));
}

#[test]
fn ordinary_code_is_left_alone() {
    let code = r#"
        let token = lexer.next_token(); password: String, max_tokens: 4096, secret = self.oauth2_secret
        api_key = os.environ["SERVICE_API_KEY"]; API_KEY=$API_KEY; PASSWORD="${DB_PASSWORD}"; token = base64_token
        if password == other_password { "token": "identifier" } pip install sk-learn-extras-for-tabular-data
        http://localhost:8080/a@b Bearer authentication is used; the password is required; password = sha256(raw)
        commit 3f786850e387550fdab836ed7e6dc881de23001b; password=password1_field; token::Kind::Utf8Literal
    "#;
    assert_eq!(mask(code), code);
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn masking_keeps_lines_and_characters_whole(
        text in "(password|TOKEN|=|: |\"|\\\\|\n| |語|q7Zk2Xw9Lm4T|sk-|://a:|@h|Bearer |_KEY|_a|Cookie: |;|pwd|mysql| -p|'){0,14}"
    ) {
        let masked = mask(&text);
        prop_assert_eq!(masked.lines().count(), text.lines().count());
        for secret in find(&text) {
            prop_assert!(text.get(secret).is_some_and(|secret| !secret.is_empty()));
        }
    }
}
