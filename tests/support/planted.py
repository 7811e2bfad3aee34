"""Made-up credentials, and the places in a server's definition where people put them."""

import json
import re
import shlex

# These give themselves away, wherever they stand.
TELLING = [
    "hunter2",
    "S3cret!",
    "correct-horse-battery",
    "Tr0ub4dor&3",
    "Wint3r@2031",
    "p@ss/w0rd:zq#7",
    "Maple#Leaf77",
    "qzvkxwjrmtbh",
    "Hq2Lm9Xw4Rt6",
    "7Hq2Lm9Xw4Rt6Zp1KdVb8Nc3",
    "9f8c1b7e52d04a6693be07c4d1a85f20",
    "6f1d2c9a-73be-4e05-9a41-c08d5b7e3f62",
    "k7Qz/Vw2+Lx9RbT4mYp8JcN3dF6hGs1A0eUo5i==",
    "ghp_" + "Zk4Qw8Vx2Lm6Rt0Yp3Nb7Jc5Hd9Fg1Sa",
]
# Only a name or a place can tell that these are secret.
ORDINARY_LOOKING = ["swordfish", "Zanzibar", "83920174"]

# In each, a grammar or a name says that the value is a password.
NAMED_PLACES = {
    "long flag": lambda secret: {"args": ["--password", secret]},
    "long flag, attached": lambda secret: {"args": [f"--db-pass={secret}"]},
    "long flag, one dash": lambda secret: {"args": ["-apiKey", secret]},
    "short flag": lambda secret: {"args": ["-p", secret]},
    "short flag, attached": lambda secret: {"args": ["-uroot", f"-p{secret}"]},
    "login flag": lambda secret: {"args": ["-u", f"alice:{secret}"]},
    "Java property": lambda secret: {"args": [f"-Dspring.datasource.password={secret}"]},
    "assignment": lambda secret: {"args": [f"ADMIN_PW={secret}"]},
    "container's variable": lambda secret: {"args": ["-e", f"MYSQL_PWD={secret}"]},
    "URI": lambda secret: {"args": [f"postgresql://app:{secret}@db.internal:5432/app"]},
    "URI without a user": lambda secret: {"env": {"CACHE": f"redis://:{secret}@cache:6379/0"}},
    "Go DSN": lambda secret: {"args": ["--dsn", f"root:{secret}@tcp(db:3306)/app?parseTime=true"]},
    "JDBC query": lambda secret: {"args": [f"jdbc:mysql://db/app?user=app&password={secret}&useSSL=true"]},
    "JDBC properties": lambda secret: {"env": {"DB": f"jdbc:sqlserver://db:1433;user=sa;password={secret};ssl=on"}},
    "Oracle": lambda secret: {"env": {"ORACLE": f"scott/{secret}@db:1521/orcl"}},
    "JDBC Oracle": lambda secret: {"args": [f"jdbc:oracle:thin:scott/{secret}@orcl"]},
    "ADO": lambda secret: {"env": {"SQL": f"Data Source=db;User Id=sa;Password={secret};Encrypt=True;"}},
    "ODBC": lambda secret: {"args": [f"Driver={{ODBC Driver 18}};UID=sa;PWD={{{secret}}}"]},
    "libpq": lambda secret: {"args": [f"host=db user=app password={secret} dbname=app"]},
    "query": lambda secret: {"args": [f"https://fn.example.com/mcp?code={secret}"]},
    "fragment": lambda secret: {"args": [f"https://example.com/mcp#access_token={secret}"]},
    "header flag": lambda secret: {"args": ["--header", f"Authorization: Bearer {secret}"]},
    "header flag, tight": lambda secret: {"args": ["--header", f"X-Api-Key:{secret}"]},
    "header flag, two words": lambda secret: {"args": ["--headers", "X-Auth-Token", secret]},
    "JSON argument": lambda secret: {"args": ["--config", json.dumps({"db": {"password": secret}, "port": 1})]},
    "JSON variable": lambda secret: {"env": {"EXTRA": json.dumps({"Authorization": f"Basic {secret}"})}},
    "shell line": lambda secret: {"args": ["-c", f"cd /srv && API_TOKEN={shlex.quote(secret)} ./run | tee log"]},
    "shell flag": lambda secret: {"args": ["-c", f"exec mysql -u app -p{shlex.quote(secret)} app"]},
    "variable": lambda secret: {"env": {"SMTP_PASS": secret}},
    "options variable": lambda secret: {"env": {"SRV_FLAGS": f"--verbose --token {shlex.quote(secret)}"}},
    "default": lambda secret: {"env": {"DB_PASSWORD": f"${{DB_PASSWORD:-{secret}}}"}},
    "url's login": lambda secret: {"url": f"https://alice:{secret}@mcp.example.com/mcp"},
    "url's query": lambda secret: {"url": f"https://mcp.example.com/mcp?v=1&apiKey={secret}"},
    "header": lambda secret: {"headers": {"Authorization": f"Token {secret}"}},
    "cookie": lambda secret: {"headers": {"Cookie": f"sid={secret}"}},
}
# In these, nothing but its shape says so.
BARE_PLACES = {
    "argument": lambda secret: {"args": ["--verbose=1", secret]},
    "unknown flag": lambda secret: {"args": ["--magic", secret]},
    "unknown variable": lambda secret: {"env": {"OPAQUE": secret}},
    "unknown JSON key": lambda secret: {"env": {"BLOB": json.dumps({"magic": secret})}},
    "unknown header": lambda secret: {"headers": {"X-Magic": secret}},
    "unknown parameter": lambda secret: {"url": f"https://mcp.example.com/mcp?magic={secret}"},
}

PLANTED = [
    *((place, secret, plant(secret)) for place, plant in NAMED_PLACES.items() for secret in TELLING + ORDINARY_LOOKING),
    *((place, secret, plant(secret)) for place, plant in BARE_PLACES.items() for secret in TELLING),
]
"""The name of each place, a secret, and the fields that hold it there."""


def shows(secret, text):
    """Whether the text has the secret, or a telling part of it. Short words and numbers occur by chance."""
    parts = [part for part in re.findall(r"[A-Za-z0-9]{4,}", secret) if len(part) > 5 or not part.isalpha()]
    return secret in text or any(part in text for part in parts if not re.fullmatch(r"[0-9a-f]{4}", part))
