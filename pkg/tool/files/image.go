package files

import (
	"fmt"
	"net/http"

	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/tool"
)

// readImage hands the file over as it is. Like every tool's image, it is checked and scaled on its way into the
// conversation.
func readImage(name string, data []byte) (tool.Result, error) {
	if len(data) > artifact.MaxBytes {
		return tool.Result{}, fmt.Errorf("%s is over %d MiB (artifact.MaxBytes): make a smaller copy and read that",
			name, artifact.MaxBytes>>20)
	}
	size, err := artifact.ImageSize(name, data)
	if err != nil {
		return tool.Result{}, err
	}
	return tool.Result{
		Text:   fmt.Sprintf("Image %s, %dx%d.", name, size.X, size.Y),
		Images: []tool.Image{{MediaType: http.DetectContentType(data), Data: data}},
	}, nil
}
