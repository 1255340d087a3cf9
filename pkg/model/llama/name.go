package llama

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/model/hub"
)

const usualQuantization = "Q4_K_M"

// Name is a GGUF file on Hugging Face: OWNER/REPO, OWNER/REPO:QUANTIZATION or OWNER/REPO/FILE.gguf.
type Name struct {
	Repo               string
	quantization, path string
}

// ParseName takes only names that are safe in a path and in a URL.
func ParseName(s string) (_ Name, ok bool) {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	rest, quantization, _ := strings.Cut(s, ":")
	segments := strings.Split(rest, "/")
	hasFile := strings.HasSuffix(strings.ToLower(rest), ".gguf")
	ok = len(segments) == 2 && !hasFile || len(segments) > 2 && hasFile && quantization == ""
	for _, segment := range append(segments, cmp.Or(quantization, usualQuantization)) {
		ok = ok && segment != "" && segment[0] != '.' && strings.Trim(segment, plain) == ""
	}
	if !ok {
		return Name{}, false
	}
	return Name{segments[0] + "/" + segments[1], strings.ToUpper(quantization), strings.Join(segments[2:], "/")}, true
}

// File is where the download is kept. It follows from the name alone, so that
// finding it needs no network.
func (n Name) File(dir string) string {
	return filepath.Join(dir, filepath.FromSlash(n.Repo), filepath.FromSlash(cmp.Or(n.path, cmp.Or(n.quantization, usualQuantization)+".gguf")))
}

// Pick returns the one of its repository's files that the name stands for.
func (n Name) Pick(files []hub.File) (hub.File, error) {
	var models []hub.File
	var names []string
	for _, f := range files {
		stem, isModel := strings.CutSuffix(strings.ToUpper(f.Path), ".GGUF")
		if !isModel || strings.Contains(stem, "MMPROJ") || strings.Contains(stem, "-OF-0") { // a projector, or one piece of a split model
			continue
		}
		wanted := cmp.Or(n.quantization, usualQuantization)
		if f.Path == n.path || n.path == "" && strings.HasSuffix("-"+strings.NewReplacer(".", "-", "/", "-").Replace(stem), "-"+wanted) {
			return f, nil
		}
		models, names = append(models, f), append(names, f.Path)
	}
	if len(models) == 1 && n.path == "" && n.quantization == "" {
		return models[0], nil
	}
	return hub.File{}, fmt.Errorf("%s has no such GGUF file: write %s/FILE, with one of %q", n.Repo, n.Repo, names[:min(len(names), 12)])
}
