// Package files holds the tools that read, write, edit, list and search the
// files of a workspace.
package files

import (
	"encoding/json"

	"github.com/palyra/palyra/pkg/tool"
)

const encodingProperty = `"encoding":{"type":"string"}`

// Tools returns the file tools.
func Tools() []tool.Tool {
	// A run offers this one in place of edit_file to the models that know it.
	patching := spec("apply_patch", patchDescription, `"patch":{"type":"string"}`, `"patch"`)
	patching.OnDemand = true
	return []tool.Tool{
		tool.New(spec("read_file", "Read a text, PDF, Word or Excel file, or an image. Long files come in parts.",
			`"path":{"type":"string"},"offset":{"type":"integer","description":"First line, from 1"},"limit":{"type":"integer","description":"Most lines"},"column":{"type":"integer"},"line_numbers":{"type":"boolean"},`+
				`"page":{"type":"integer","description":"Of a PDF"},"encoding":{"type":"string","description":"If not Unicode, e.g. shift_jis"}`,
			`"path"`), prepareRead),
		tool.New(spec("write_file", "Create or replace a file, and its folders.",
			`"path":{"type":"string"},"content":{"type":"string"},`+encodingProperty,
			`"path","content"`), prepareWrite),
		tool.New(spec("edit_file", "Replace old_text, which must match one place in the file, by new_text.",
			`"path":{"type":"string"},"old_text":{"type":"string"},"new_text":{"type":"string"},"replace_all":{"type":"boolean"},`+encodingProperty,
			`"path","old_text","new_text"`), prepareEdit),
		tool.New(patching, preparePatch),
		tool.New(spec("list_files", "List files below a folder, honouring .gitignore.",
			`"path":{"type":"string"},"glob":{"type":"string","description":"Such as *.go or src/**/*.ts"},"depth":{"type":"integer"}`,
			""), prepareList),
		tool.New(spec("search_files", "Search file contents for a regular expression (RE2), honouring .gitignore.",
			`"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"},"ignore_case":{"type":"boolean"},"literal":{"type":"boolean"},"context":{"type":"integer","description":"Lines around each match"},`+encodingProperty,
			`"pattern"`), prepareSearch),
	}
}

func spec(name, description, properties, required string) tool.Spec {
	schema := `{"type":"object","properties":{` + properties + `}`
	if required != "" {
		schema += `,"required":[` + required + `]`
	}
	return tool.Spec{Name: name, Description: description, Schema: json.RawMessage(schema + "}")}
}
