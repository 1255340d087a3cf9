package tool

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"
)

// Models are trained on other programs' tools, and slip into their names and forms. A call whose
// meaning is plain is taken, since refusing it costs a turn. One that may mean something else is not.

// otherNames holds, for each argument, what other programs call it.
const otherNames = `path: file_path filepath filename file target_file absolute_path dir dir_path directory
	old_text: old_string old_str old
	new_text: new_string new_str new
	content: contents file_text text
	offset: start_line
	pattern: query regex
	glob: include pattern
	ignore_case: -i case_insensitive
	context: -c
	patch: input diff
	command: cmd
	workdir: cwd working_directory dir directory
	background: run_in_background is_background
	timeout_seconds: timeout timeout_ms yield_time_ms
	id: job job_id
	job: job_id
	name: skill
	choices: options
	items: todos plan
	text: content step`

// remarks are arguments that only say why a call is made.
const remarks = "description explanation justification reason activeform"

// otherTools holds what other programs call a tool, in lower case.
const otherTools = `shell: bash exec_command shell_command run_shell_command
	read_file: read
	write_file: write
	edit_file: edit str_replace
	search_files: grep
	list_files: glob ls list_dir
	plan: todowrite update_plan`

// meant returns the first entry of a table that has a word among its other names, and that fits.
func meant(table, word string, fits func(name string) bool) string {
	for line := range strings.Lines(table) {
		name, others, _ := strings.Cut(strings.TrimSpace(line), ":")
		if (bare(word) == bare(name) || slices.ContainsFunc(strings.Fields(others), func(o string) bool { return bare(o) == bare(word) })) && fits(name) {
			return name
		}
	}
	return ""
}

// bare makes oldText and old_text the same.
func bare(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// mend returns the arguments of a call as its schema would have them, as far as their meaning is plain.
func mend(schema, input json.RawMessage) json.RawMessage {
	if !gjson.ValidBytes(input) {
		return input
	}
	return json.RawMessage(mendValue(gjson.ParseBytes(schema), gjson.ParseBytes(input)))
}

func mendValue(schema, value gjson.Result) string {
	quoted := value.Type == gjson.String
	switch kind := schema.Get("type").Str; {
	case value.Type == gjson.Null:
	case kind == "object" && value.IsObject() && schema.Get("properties").Exists():
		return mendObject(schema.Get("properties").Map(), value)
	case kind == "integer" || kind == "number":
		n, err := strconv.ParseFloat(strings.TrimSpace(cmp.Or(value.Str, value.Raw)), 64)
		if err == nil && math.Abs(n) < 1<<53 {
			return strconv.FormatFloat(n, 'f', -1, 64)
		}
	case kind == "boolean" && quoted:
		if truth, err := strconv.ParseBool(strings.ToLower(value.Str)); err == nil {
			return strconv.FormatBool(truth)
		}
	case kind == "string" && value.Type == gjson.Number:
		return quote(value.Raw)
	case kind == "array":
		return mendArray(schema.Get("items"), value)
	}
	return value.Raw
}

// mendArray also takes an array that was sent as a string, and one string for an array of them.
func mendArray(items, value gjson.Result) string {
	switch inner := gjson.Parse(value.Str); {
	case gjson.Valid(value.Str) && inner.IsArray():
		value = inner
	case value.Str != "" && items.Get("type").Str == "string":
		return "[" + value.Raw + "]"
	case !value.IsArray():
		return value.Raw
	}
	var mended []string
	for _, item := range value.Array() {
		if label := item.Get("label"); item.IsObject() && label.Type == gjson.String && items.Get("type").Str == "string" {
			item = gjson.Parse(quote(strings.TrimSuffix(label.Str+": "+item.Get("description").Str, ": "))) // a choice
		}
		mended = append(mended, mendValue(items, item))
	}
	return "[" + strings.Join(mended, ",") + "]"
}

func mendObject(properties map[string]gjson.Result, object gjson.Result) string {
	// Of a name that is given twice the last counts, as it does for every later reader.
	given := map[string]gjson.Result{}
	object.ForEach(func(name, value gjson.Result) bool {
		given[name.Str] = value
		return true
	})
	mended := map[string]json.RawMessage{}
	free := func(name string) bool {
		return properties[name].Exists() && !given[name].Exists() && mended[name] == nil
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value, as := given[name], name
		if !properties[name].Exists() {
			as = cmp.Or(meant(otherNames, name, free), sameWord(properties, name, free), name)
		}
		if !properties[as].Exists() && asksNothing(name, value, properties) {
			continue
		}
		raw := mendValue(properties[as], value)
		switch {
		case as == "timeout_seconds" && as != name:
			raw = seconds(name, raw)
		case as == "command" && value.IsArray():
			raw = commandLine(value)
		}
		mended[as] = json.RawMessage(raw)
	}
	if properties["offset"].Exists() && free("limit") {
		countLines(mended)
	}
	data, err := json.Marshal(mended)
	if err != nil {
		return object.Raw
	}
	return string(data)
}

// asksNothing reports whether an unknown argument can be left out: it is empty, a remark, or what a search does anyway.
func asksNothing(name string, value gjson.Result, properties map[string]gjson.Result) bool {
	showsLines := name == "-n" && value.Type == gjson.True || bare(name) == "outputmode" && value.Str == "content"
	return value.Type == gjson.Null || slices.Contains(strings.Fields(remarks), bare(name)) || showsLines && properties["pattern"].Exists()
}

// countLines turns the last line to read into a count of lines.
func countLines(arguments map[string]json.RawMessage) {
	first := max(1, gjson.ParseBytes(arguments["offset"]).Int())
	for _, name := range []string{"end_line", "endLine"} {
		if last := gjson.ParseBytes(arguments[name]).Int(); last >= first {
			arguments["limit"] = strconv.AppendInt(nil, last-first+1, 10)
			delete(arguments, name)
			return
		}
	}
}

func sameWord(properties map[string]gjson.Result, word string, free func(string) bool) string {
	for name := range properties {
		if bare(name) == bare(word) && free(name) {
			return name
		}
	}
	return ""
}

// seconds reads a wait under another name. A bare "timeout" is in milliseconds for some programs, and its size tells.
func seconds(name, raw string) string {
	n, err := strconv.ParseFloat(raw, 64)
	if err == nil && (strings.HasSuffix(bare(name), "ms") || bare(name) == "timeout" && n >= 5000) {
		return strconv.FormatFloat(n/1000, 'f', -1, 64)
	}
	return raw
}

// commandLine makes a line of a command that was given as its words.
func commandLine(list gjson.Result) string {
	words := list.Array()
	if len(words) == 1 {
		return words[0].Raw
	}
	if len(words) == 3 && slices.Contains([]string{"bash -c", "bash -lc", "sh -c"}, words[0].Str+" "+words[1].Str) {
		return words[2].Raw
	}
	var line []string
	for _, word := range words {
		quoted, err := syntax.Quote(word.String(), syntax.LangBash)
		if err != nil {
			return list.Raw
		}
		line = append(line, quoted)
	}
	return quote(strings.Join(line, " "))
}

func quote(s string) string {
	data, _ := json.Marshal(s) // a string cannot fail
	return string(data)
}

// patchIn returns the patch of a command that does nothing but hand one to apply_patch, a program that is not there.
func patchIn(input json.RawMessage) (patch string, ok bool) {
	arguments := gjson.ParseBytes(input).Map()
	first, rest, _ := strings.Cut(strings.TrimSpace(arguments["command"].Str), "\n")
	marker, ok := strings.CutPrefix(strings.ReplaceAll(first, " ", ""), "apply_patch<<")
	if !ok || arguments["workdir"].Exists() || arguments["node"].Exists() || arguments["job"].Exists() {
		return "", false
	}
	return strings.CutSuffix(rest, "\n"+strings.Trim(marker, `'"`))
}
