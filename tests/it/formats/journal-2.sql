PRAGMA user_version = 2;
PRAGMA journal_mode = WAL;
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time_ms INTEGER NOT NULL, project TEXT NOT NULL,
    caller TEXT NOT NULL, client TEXT NOT NULL, conversation TEXT NOT NULL, tool TEXT NOT NULL,
    kind TEXT NOT NULL, outcome TEXT NOT NULL, duration_us INTEGER NOT NULL,
    bytes INTEGER NOT NULL, rules TEXT, text TEXT NOT NULL
);
CREATE INDEX entries_with_rules ON entries (project) WHERE rules IS NOT NULL;
CREATE TABLE servers (
    project TEXT NOT NULL, server TEXT NOT NULL, time_ms INTEGER NOT NULL,
    revision TEXT NOT NULL, failure TEXT NOT NULL, tools TEXT, PRIMARY KEY (project, server)
);
INSERT INTO entries VALUES (1, 1798211326789, '/project', '', 'claude-code', '0d549973', 'db/query', 'briefing', 'tool_error', 1500, 14, '[{"name":"always","source":".briefgate/rules/always.md","in_full":true,"reasons":["always: true"]}]', 'From format 1.');
INSERT INTO servers VALUES ('/project', 'db', 1798211326789, '2025-11-25', '', '[{"name":"query","description":"Runs SQL","arguments":["sql"]}]');
ALTER TABLE entries ADD COLUMN subject TEXT NOT NULL DEFAULT '';
ALTER TABLE entries ADD COLUMN answer TEXT;
ALTER TABLE entries ADD COLUMN awaited_call INTEGER;
CREATE INDEX entries_awaited ON entries (awaited_call) WHERE awaited_call IS NOT NULL;
ALTER TABLE entries ADD COLUMN weight INTEGER
    AS (100 + 2 * length(project) + length(tool) + length(subject)
        + coalesce(length(rules), 0) + bytes);
CREATE INDEX entries_by_age ON entries (project, time_ms);
CREATE TABLE projects (
    project TEXT PRIMARY KEY, weight INTEGER NOT NULL DEFAULT 0, max_age_ms INTEGER,
    max_bytes INTEGER, pruned_all_ms INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
INSERT INTO projects (project, weight) SELECT project, sum(weight) FROM entries GROUP BY 1;
CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
    INSERT INTO projects (project, weight) VALUES (new.project, new.weight)
    ON CONFLICT DO UPDATE SET weight = weight + new.weight;
END;
CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
    UPDATE projects SET weight = weight - old.weight WHERE project = old.project;
END;
UPDATE projects SET max_age_ms = 3153600000000, max_bytes = 67108864, pruned_all_ms = 1798211326789;
