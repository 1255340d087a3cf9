package archtest

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	ucli "github.com/urfave/cli/v3"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/palyra/palyra/pkg/host"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/ui/cli"
)

// These tests keep the conventions under "Names" in docs/development.md.

func matches(pattern, name string) bool {
	return regexp.MustCompile("^(" + pattern + ")$").MatchString(name)
}

func eachFile(visit func(protoreflect.FileDescriptor)) {
	protoregistry.GlobalFiles.RangeFilesByPackage("palyra.v1", func(f protoreflect.FileDescriptor) bool { visit(f); return true })
}

// misnamed says what is wrong with a field's name, or returns "".
func misnamed(f protoreflect.FieldDescriptor) string {
	name, kind := string(f.Name()), ""
	if f.Message() != nil {
		kind = string(f.Message().Name())
	}
	switch {
	case f.FullName() == "palyra.v1.Schedule.at": // one of cron, every and at
	case (kind == "CanonicalId") != matches(`(.*_)?ids?`, name) && !matches("client_id|wire_id", name):
		return "a CanonicalId, and nothing else, is id or ends in _id"
	case name == "id" && matches(".*(Request|Response)", string(f.Parent().Name())):
		return "id is a record's own; a request or a response says whose it is"
	case (kind == "Timestamp") != matches(`(.*_)?times?`, name):
		return "a Timestamp, and nothing else, ends in _time"
	case matches(`.*_(ms|seconds|secs)`, name) && f.ParentFile().Path() != "palyra/v1/browser.proto":
		return "a length of time is a Duration"
	case matches("size|length", name):
		return "a size ends in _bytes"
	case f.Kind() == protoreflect.BytesKind && name == "content":
		return "a file's bytes are data"
	case matches("dry_run|failure|notice|warning|max_results", name):
		return "the words are preview, error, problem, note, warnings and page_size"
	}
	return ""
}

func TestFieldsNameOneThingInOneWay(t *testing.T) {
	checked := 0
	eachFile(func(file protoreflect.FileDescriptor) {
		for i := range file.Messages().Len() {
			fields := file.Messages().Get(i).Fields()
			for j := range fields.Len() {
				checked++
				if why := misnamed(fields.Get(j)); why != "" {
					t.Errorf("%s: %s", fields.Get(j).FullName(), why)
				}
			}
		}
	})
	if checked < 500 {
		t.Errorf("only %d fields were found", checked)
	}
}

func TestEveryListIsPluralAndPaged(t *testing.T) {
	checked := 0
	eachFile(func(file protoreflect.FileDescriptor) {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				m := methods.Get(j)
				if matches("(Read|Fetch|Show|Edit|Cancel)[A-Z].*", string(m.Name())) {
					t.Errorf("%s: the verbs are Get, Update and Abort", m.FullName())
				}
				if !strings.HasPrefix(string(m.Name()), "List") {
					continue
				}
				checked++
				in, out := m.Input().Fields(), m.Output().Fields()
				goesOn := in.ByName("page_token") != nil && out.ByName("next_page_token") != nil || in.ByName("cursor") != nil && out.ByName("cursor") != nil
				if !goesOn || in.ByName("page_size") == nil || !matches(".*(s|Work)", string(m.Name())) { // work has no plural
					t.Errorf("%s: a list is plural, and has page_size, page_token and next_page_token", m.FullName())
				}
			}
		}
	})
	if checked < 20 {
		t.Errorf("only %d lists were found", checked)
	}
}

// misnamedFlag says what is wrong with a flag, or returns "".
func misnamedFlag(flag ucli.Flag) string {
	name, doc := flag.Names()[0], flag.(ucli.DocGenerationFlag)
	_, goDuration := flag.(*ucli.DurationFlag)
	switch {
	case !matches("[a-z]+(-[a-z]+)*", name):
		return "a flag is lower-case words with hyphens"
	case matches("dry-run|max|json|assume-yes|dir|directory|overwrite", name):
		return "the words are --preview, --limit, --output, --yes, --workspace and --replace"
	case goDuration:
		return "use durationFlag, which also takes days"
	case doc.TakesValue() && !matches("[^`]*`[^a-z`]+`[^`]*", doc.GetUsage()):
		return "its usage names its value, in capitals between backquotes"
	}
	return ""
}

func TestCommandsNameOneThingInOneWay(t *testing.T) {
	checked := 0
	var walk func(path string, cmd *ucli.Command)
	walk = func(path string, cmd *ucli.Command) {
		checked++
		var names []string
		for _, flag := range cmd.Flags {
			if why := misnamedFlag(flag); why != "" {
				t.Errorf("%s --%s: %s", path, flag.Names()[0], why)
			}
			names = append(names, flag.Names()...)
		}
		if len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names) {
			t.Errorf("%s: two flags share a name, among %q", path, names)
		}
		for _, same := range [][2]string{{"preview", "dry-run"}, {"yes", "y"}, {"limit", "n"}, {"session", "session-id"}} {
			if slices.Contains(names, same[0]) && !slices.Contains(names, same[1]) {
				t.Errorf("%s: --%s also answers to %s everywhere else", path, same[0], same[1])
			}
		}
		if !matches("[a-z]+(-[a-z]+)*", cmd.Name) || matches("ls|rm|del|info|new", cmd.Name) || cmd.Usage == "" {
			t.Errorf("%s: a command is whole lower-case words, such as list, show, create and delete, and has a usage", path)
		}
		for _, sub := range cmd.VisibleCommands() {
			walk(path+" "+sub.Name, sub)
		}
	}
	if walk("palyra", cli.Root(host.Host())); checked < 100 {
		t.Errorf("only %d commands were found", checked)
	}
}

func TestConfigKeysNameOneThingInOneWay(t *testing.T) {
	checked := 0
	var walk func(path string, of reflect.Type)
	walk = func(path string, of reflect.Type) {
		for slices.Contains([]reflect.Kind{reflect.Map, reflect.Slice, reflect.Pointer}, of.Kind()) {
			of = of.Elem()
		}
		if of.Kind() != reflect.Struct {
			return
		}
		for f := range of.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("toml"), ",")
			if name == "" {
				continue
			}
			checked++
			switch key := path + name; {
			case key == "mcp.servers.disabled": // as in the mcpServers JSON of other programs
			case !matches("[a-z]+(_[a-z]+)*", name):
				t.Errorf("%s: a key is lower-case words with underscores", key)
			case matches("disable.*|no_.*", name):
				t.Errorf("%s: a switch is named for what it turns on", key)
			case (f.Type == reflect.TypeFor[config.Duration]()) != matches("(.*_)?(timeout|interval|delay|lifetime)", name):
				t.Errorf("%s: a Duration, and nothing else, is a timeout, an interval, a delay or a lifetime", key)
			}
			walk(path+name+".", f.Type)
		}
	}
	if walk("", reflect.TypeFor[config.Config]()); checked < 80 {
		t.Errorf("only %d keys were found", checked)
	}
}
