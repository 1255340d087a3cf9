package config

import (
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store/tomlfile"
)

// File is config.toml, read again whenever it changes.
type File = tomlfile.Live[Config]

// Open reads the file at path. Start-up, reloading and `config validate` all
// use the same checks.
func Open(path string) (*File, error) { return tomlfile.Open(path, validate) }

func validate(c *Config) []tomlfile.Problem {
	var found problems
	c.check(&found)
	all := make([]tomlfile.Problem, len(found))
	for i, p := range found {
		all[i] = tomlfile.Problem{Key: p.key, Message: p.message}
	}
	slices.SortStableFunc(all, func(a, b tomlfile.Problem) int { return slices.Compare(a.Key, b.Key) })
	return all
}

// Set gives a dotted key a value as it was typed: in TOML's syntax, as bare
// text, or as a list with commas, whichever the key takes. The file is left
// alone unless the result is valid.
func Set(path, dotted, value string) error {
	k, err := tomlfile.SplitKey(dotted)
	if err != nil {
		return err
	}
	d, err := tomlfile.Read[Config](path)
	if err != nil {
		return err
	}
	readings := []tomlfile.Literal{tomlfile.String(value), tomlfile.Strings(strings.Fields(strings.ReplaceAll(value, ",", " ")))}
	if literal := tomlfile.Literal(value); literal.Valid() {
		readings = slices.Insert(readings, 0, literal)
	}
	var refusal error
	for _, reading := range readings {
		try := d.Clone()
		try.Set(k, reading)
		if _, err = tomlfile.Decode(try, func(*Config) []tomlfile.Problem { return nil }); err == nil {
			return write(try) // the type fits, so any other complaint is the one to show
		}
		if refusal == nil {
			refusal = err
		}
	}
	return fault.Invalid("%w\nnothing was saved", refusal)
}

// Unset removes a key or a section, so that its default holds.
func Unset(path, dotted string) error {
	k, err := tomlfile.SplitKey(dotted)
	if err != nil {
		return err
	}
	d, err := tomlfile.Read[Config](path)
	if err != nil {
		return err
	}
	if !d.Delete(k) {
		return fault.NotFound("%s is not set in %s", dotted, path)
	}
	return write(d)
}

func write(d *tomlfile.Document) error {
	if _, err := tomlfile.Decode(d, validate); err != nil {
		return fault.Invalid("%w\nnothing was saved", err)
	}
	return d.Write()
}
