BEGIN TRANSACTION;
CREATE TABLE histories (key BLOB PRIMARY KEY, expires INTEGER NOT NULL, state TEXT NOT NULL);
INSERT INTO "histories" VALUES(X'0D549973CE8ED640379883F88B85B892',9000000000000000,'{"latest":1798877416775526,"changes":{},"successes":{"1702700057191509991":1798877416765147},"attempts":{"17202126500870984795":{"at":1798877416775526,"words":"it failed","is_unknown":false}},"running":[],"lost_until":0,"was_sent_back":false}');
CREATE INDEX histories_by_expiry ON histories (expires);
COMMIT;
PRAGMA user_version = 1;
