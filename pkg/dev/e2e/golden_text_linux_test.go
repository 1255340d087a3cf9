package e2e

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	_ "modernc.org/sqlite"
)

// This file turns a home into text and back. It uses none of the product's
// code, which could change in step with a format and so hide the change.

func openSQLite(path string) *sql.DB {
	db := must(sql.Open("sqlite", path))
	db.SetMaxOpenConns(1)
	return db
}

func query(db *sql.DB, statement string) (all [][]any) {
	rows := must(db.Query(statement))
	defer rows.Close()
	for rows.Next() {
		row := make([]any, len(must(rows.Columns())))
		pointers := make([]any, len(row))
		for i := range row {
			pointers[i] = &row[i]
		}
		must(0, rows.Scan(pointers...))
		all = append(all, row)
	}
	must(0, rows.Err())
	return all
}

func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
}

func sqlLiteral(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case []byte:
		return fmt.Sprintf("X'%x'", v)
	case string:
		if !isText([]byte(v)) {
			return fmt.Sprintf("CAST(X'%x' AS TEXT)", v)
		}
		return "'" + strings.ReplaceAll(v, "'", "''") + "'"
	}
	return fmt.Sprint(value)
}

// dumpSQL returns statements that make a database again, its search indexes as they were stored.
func dumpSQL(db *sql.DB) string {
	var out strings.Builder
	for _, pragma := range []string{"auto_vacuum", "application_id", "user_version"} {
		fmt.Fprintf(&out, "PRAGMA %s = %d;\n", pragma, query(db, "PRAGMA "+pragma)[0][0])
	}
	out.WriteString("BEGIN;\n")
	for _, row := range query(db, `SELECT sql FROM sqlite_schema WHERE sql NOT NULL AND name NOT LIKE 'sqlite_%'
		AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow') ORDER BY rowid`) {
		fmt.Fprintf(&out, "%s;\n", row[0])
	}
	for _, table := range query(db, `SELECT name FROM pragma_table_list WHERE type IN ('table', 'shadow') AND name NOT LIKE 'sqlite_%schema'
		ORDER BY name = 'sqlite_sequence', name`) {
		fmt.Fprintf(&out, "DELETE FROM %s;\n", table[0])
		for _, row := range query(db, fmt.Sprint("SELECT * FROM ", table[0])) {
			values := make([]string, len(row))
			for i, value := range row {
				values[i] = sqlLiteral(value)
			}
			fmt.Fprintf(&out, "INSERT INTO %s VALUES (%s);\n", table[0], strings.Join(values, ", "))
		}
	}
	return out.String() + "COMMIT;\n"
}

func writeFile(path string, data []byte) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, data, 0o644))
}

func eachFileIn(dir string, visit func(name string, data []byte)) {
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			visit(name, must(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
}

// saveAsText saves a file as it is if it is text, and otherwise in base64.
func saveAsText(path string, data []byte) {
	if !isText(data) {
		lines := slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, data), 120))
		path, data = path+".base64", append(bytes.Join(lines, []byte("\n")), '\n')
	}
	writeFile(path, data)
}

// buildFromText makes real files of a folder of text.
func buildFromText(from, to string) {
	eachFileIn(from, func(name string, data []byte) {
		path := filepath.Join(to, name)
		if plain, ok := strings.CutSuffix(path, ".base64"); ok {
			writeFile(plain, must(base64.StdEncoding.AppendDecode(nil, data)))
		} else if plain, ok := strings.CutSuffix(path, ".sql"); ok {
			writeFile(plain, nil)
			db := openSQLite(plain)
			defer db.Close()
			must(db.Exec(string(data)))
		} else {
			writeFile(path, data)
		}
	})
}
