package model

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// patchTool is the name of Palyra's tool, and of the type that the Responses API has for it.
const patchTool = "apply_patch"

var (
	trainedOnPatches = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|[/.:])(gpt-(4\.1|[5-9]|oss)|codex|o[34]\b)`)
	})
	// The type came with GPT-5.1, and is refused for a model before that.
	takesPatchType = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|/)gpt-(5\.[1-9]|[6-9])`) })
)

// EditsByPatch reports whether a model, named as provider/model, was trained to edit with apply_patch.
func EditsByPatch(name string) bool { return trainedOnPatches().MatchString(strings.ToLower(name)) }

// wantsPatchType reports whether apply_patch is offered as the API's own type of tool, in place of a function.
func (p *prompt) wantsPatchType() bool {
	offered := slices.ContainsFunc(p.tools, func(t ToolSpec) bool { return t.Name == patchTool })
	return offered && p.protocol == responses{} && takesPatchType().MatchString(strings.ToLower(p.model))
}

// patchArguments returns the arguments of Palyra's tool for the operation of an apply_patch_call.
func patchArguments(operation gjson.Result) string {
	header := map[string]string{"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}[operation.Get("type").Str]
	lines := []string{"*** Begin Patch", "*** " + header + " File: " + operation.Get("path").Str}
	if diff := operation.Get("diff").Str; diff != "" {
		lines = append(lines, strings.TrimSuffix(diff, "\n"))
	}
	return string(rawJSON(map[string]string{"patch": strings.Join(append(lines, "*** End Patch"), "\n")}))
}

// patchOperation undoes patchArguments. The operation is not kept for replay, since that would keep it unmasked.
func patchOperation(arguments json.RawMessage) json.RawMessage {
	patch := strings.TrimPrefix(gjson.GetBytes(arguments, "patch").Str, "*** Begin Patch\n*** ")
	header, diff, _ := strings.Cut(strings.TrimSuffix(patch, "*** End Patch"), "\n")
	verb, path, _ := strings.Cut(header, " File: ")
	kind, known := map[string]string{"Add": "create_file", "Update": "update_file", "Delete": "delete_file"}[verb]
	switch {
	case !known:
		return nil
	case verb == "Delete":
		return rawJSON(map[string]string{"type": kind, "path": path})
	}
	return rawJSON(map[string]string{"type": kind, "path": path, "diff": diff})
}

// asPatchItem returns a call or a result in the form of the API's own tool, if the model made the call in that.
// patches gathers the ids of those calls.
func asPatchItem(wire responsesItem, p Part, patches map[string]bool) responsesItem {
	if p.Kind == ResultPart && patches[p.Result.CallID] {
		status := "completed"
		if p.Result.IsError {
			status = "failed"
		}
		return responsesItem{Type: "apply_patch_call_output", CallID: wire.CallID, Status: status, Output: rawJSON(p.Result.Text)}
	}
	if !isPatchCall(p) {
		return wire
	}
	operation := patchOperation(p.Call.Input)
	if operation == nil {
		wire.ID = "" // it is that of an item of another type
		return wire
	}
	patches[wire.CallID] = true
	return responsesItem{Type: "apply_patch_call", ID: wire.ID, CallID: wire.CallID, Status: "completed", Operation: operation}
}

func isPatchCall(p Part) bool {
	return p.Kind == CallPart && replayField(p, "type").Str == "apply_patch_call"
}
