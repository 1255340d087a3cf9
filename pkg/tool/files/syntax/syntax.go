// Package syntax finds syntax errors in the languages whose parsers are in this binary. It runs no program.
package syntax

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	sh "mvdan.cc/sh/v3/syntax"
)

// Check returns the first syntax error in a file's text. It returns nil for a language that it does not know.
func Check(name, text string) error {
	if len(text) > MaxBytes {
		return nil
	}
	switch strings.ToLower(filepath.Ext(name)) {
	case ".go":
		_, err := parser.ParseFile(token.NewFileSet(), filepath.Base(name), text, parser.SkipObjectResolution)
		return err
	case ".json", ".ipynb":
		return checkJSON(text)
	case ".toml":
		return checkTOML(text)
	case ".yaml", ".yml":
		return checkYAML(text)
	case ".sh", ".bash":
		_, err := sh.NewParser().Parse(strings.NewReader(text), filepath.Base(name))
		return err
	}
	return nil
}

func checkJSON(text string) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	wrong, ok := errors.AsType[*json.SyntaxError](err)
	if !ok || strings.HasPrefix(wrong.Error(), "invalid character '/'") { // many programs take comments
		return nil
	}
	return fmt.Errorf("line %d: %w", 1+strings.Count(text[:wrong.Offset], "\n"), err)
}

func checkTOML(text string) error {
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func checkYAML(text string) error {
	if strings.Contains(text, "{{-") || strings.Contains(text, "{%") || strings.Contains(text, "{{ .") {
		return nil // a template is YAML only once it is filled in
	}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		if err := documents.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
