package policy

import (
	"slices"
	"strings"
)

// reader describes a program that only reads, given only the options listed.
type reader struct {
	// flags are short options with no value, and valued those with one.
	flags, valued string
	// long are long options. A value must follow "=".
	long string
	// texts is how many operands come before the files. All, if it is -1.
	texts int
	// names means that it shows files' names and sizes, and not their content.
	names bool
}

// reading is what a command that only reads will read.
type reading struct {
	files []word
	// names means that it shows no content; recursive, that it shows that of whole folders.
	names, recursive bool
}

func readerOf(name string) (reader, bool) {
	const grepLong = "color colour include exclude exclude-dir line-number ignore-case count fixed-strings files-with-matches recursive"
	r, ok := map[string]reader{
		"cat":       {flags: "AbeEnstTuv", long: "number"},
		"head":      {flags: "qv0123456789", valued: "nc", long: "lines bytes"},
		"tail":      {flags: "qv0123456789", valued: "nc", long: "lines bytes"},
		"wc":        {flags: "clmwL", long: "lines words bytes", names: true},
		"nl":        {valued: "bnw"},
		"tac":       {},
		"cut":       {flags: "s", valued: "bcdf"},
		"sort":      {flags: "bdfghinMrRsuVz", valued: "kt"},
		"uniq":      {flags: "cdiu"},
		"paste":     {flags: "s", valued: "d"},
		"comm":      {flags: "123"},
		"cmp":       {flags: "bls"},
		"diff":      {flags: "abBciNqrsuwy", valued: "U", long: "brief color"},
		"od":        {flags: "abcdxv", valued: "ANjt"},
		"md5sum":    {},
		"sha1sum":   {},
		"sha256sum": {},
		"grep":      {flags: "abcEFGhHiIlLnoPqrsvwxzZ0123456789", valued: "ABCem", long: grepLong, texts: 1},
		"rg":        {flags: "cFHiIlnNoPsSUvwx", valued: "ABCegmtT", long: grepLong + " files glob type hidden no-heading", texts: 1},
		"jq":        {flags: "cejMnrsS", texts: 1},
		"sed":       {flags: "nEr", texts: 1},
		"ls":        {flags: "1aAcCdfFghiklmnopQrRsStuUvxX", long: "color all group-directories-first", names: true},
		"tree":      {flags: "adfFi", valued: "LI", names: true},
		"du":        {flags: "achkmsx", valued: "d", long: "max-depth", names: true},
		"stat":      {flags: "t", valued: "c", long: "format", names: true},
		"file":      {flags: "bi", long: "mime-type", names: true},
		"realpath":  {names: true},
		"readlink":  {flags: "efm", names: true},
		"cd":        {names: true},
		"pwd":       {flags: "LP", texts: -1},
		"tr":        {flags: "cds", texts: -1},
		"basename":  {texts: -1},
		"dirname":   {texts: -1},
		"seq":       {flags: "w", valued: "s", texts: -1},
		"sleep":     {texts: -1},
		"uname":     {flags: "amnrsv", texts: -1},
		"which":     {flags: "a", texts: -1},
		"type":      {flags: "apt", texts: -1},
		"id":        {flags: "gGnu", texts: -1},
		"whoami":    {texts: -1},
		"nproc":     {texts: -1},
		"date":      {flags: "uRI", texts: -1},
		"printf":    {texts: -1},
	}[name]
	return r, ok
}

// readsOnly reports whether a command provably changes nothing, and what it reads.
func readsOnly(words []word) (reading, bool) {
	name, args := nameOf(words), words[1:]
	if has("echo true false :", name) {
		// A glob would list a folder. Whatever else the words hold is judged on its own.
		return reading{files: slices.DeleteFunc(slices.Clone(args), func(w word) bool { return w.pattern == "" }), names: true}, true
	}
	if slices.ContainsFunc(args, func(w word) bool { return w.dynamic }) {
		return reading{}, false
	}
	switch name {
	case "git":
		return gitReads(args)
	case "find":
		return findReads(args)
	case "test", "[":
		return reading{files: args, names: true}, !slices.ContainsFunc(args, func(w word) bool { return has("-v -R", w.text) || !w.plain() })
	case "command":
		return reading{}, len(args) > 0 && has("-v -V", args[0].text)
	case "set":
		return reading{}, len(args) > 0 && !slices.ContainsFunc(args, func(w word) bool { return !has("-e -u -x -o -eu -eo -euo -eux -euxo pipefail", w.text) })
	}
	r, ok := readerOf(name)
	if !ok {
		return reading{}, false
	}
	operands, given, ok := r.parse(args)
	if r.texts < 0 {
		r.texts = len(operands)
	} else if slices.Contains(given, "e") && name != "jq" && name != "cat" || slices.Contains(given, "files") {
		r.texts = 0
	}
	texts, files := operands[:min(r.texts, len(operands))], operands[min(r.texts, len(operands)):]
	out := reading{files: files, names: r.names || slices.Contains(given, "files")}
	out.recursive = name == "rg" || name == "diff" || name == "grep" && (slices.Contains(given, "r") || slices.Contains(given, "recursive"))
	if len(files) == 0 && (out.recursive || has("ls tree du", name)) {
		out.files = []word{{text: "."}}
	}
	return out, ok && operandsOnlyRead(name, texts, files)
}

// operandsOnlyRead checks the programs whose operands can make them do more.
func operandsOnlyRead(name string, texts, files []word) bool {
	if slices.ContainsFunc(texts, func(w word) bool { return !w.plain() }) {
		return false
	}
	switch name {
	case "uniq": // a second file is its output
		return len(files) == 0 || len(files) == 1 && files[0].plain()
	case "cd":
		return len(files) == 1 && files[0].text != "-"
	case "date":
		return len(texts) == 0 || len(texts) == 1 && strings.HasPrefix(texts[0].text, "+")
	case "sed": // only printing lines by number
		return len(texts) == 1 && strings.Trim(texts[0].text, "0123456789,$;pq ") == ""
	case "jq":
		return len(texts) == 1 && !strings.Contains(texts[0].text, "import") && !strings.Contains(texts[0].text, "include")
	case "printf": // %n assigns a variable
		return len(texts) > 0 && !strings.Contains(strings.ReplaceAll(texts[0].text, `\n`, ""), "n") || len(texts) == 1
	}
	return true
}

// parse splits arguments into operands and the options given. It fails on any that is not listed.
func (r reader) parse(args []word) (operands []word, given []string, ok bool) {
	for i := 0; i < len(args); i++ {
		w := args[i]
		if w.text == "--" {
			return append(operands, args[i+1:]...), given, true
		}
		if !w.option() {
			operands = append(operands, w)
			continue
		}
		if long, isLong := strings.CutPrefix(w.text, "--"); isLong {
			name, _, hasValue := strings.Cut(long, "=")
			if !has(r.long, name) || !hasValue && has("include exclude exclude-dir glob type format max-depth", name) || long == "color" && r.texts > 0 {
				return nil, nil, false
			}
			given = append(given, name)
			continue
		}
		for at, c := range w.text[1:] {
			given = append(given, string(c))
			if strings.ContainsRune(r.valued, c) {
				if at+2 == len(w.text) {
					i++
				}
				break
			}
			if !strings.ContainsRune(r.flags, c) {
				return nil, nil, false
			}
		}
		if i >= len(args) || !args[i].plain() {
			return nil, nil, false
		}
	}
	return operands, given, true
}

func findReads(args []word) (reading, bool) {
	out := reading{names: true}
	for len(args) > 0 && !args[0].option() && !has("( !", args[0].text) {
		out.files, args = append(out.files, args[0]), args[1:]
	}
	if len(out.files) == 0 {
		out.files = []word{{text: "."}}
	}
	for i := 0; i < len(args); i++ {
		if has("-name -iname -path -ipath -regex -type -maxdepth -mindepth -size -mtime -mmin -perm -printf", args[i].text) {
			i++
		} else if !has("( ) ! -o -a -or -and -not -print -print0 -prune -empty -ls -executable -quit", args[i].text) {
			return out, false
		}
		if i >= len(args) || !args[i].plain() {
			return out, false
		}
	}
	return out, true
}
