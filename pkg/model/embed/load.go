package embed

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// shape is what a model's JSON files say about it.
type shape struct {
	Type       string  `json:"model_type"`
	Activation string  `json:"hidden_act"`
	Hidden     int     `json:"hidden_size"`
	Inner      int     `json:"intermediate_size"`
	Heads      int     `json:"num_attention_heads"`
	Layers     int     `json:"num_hidden_layers"`
	Positions  int     `json:"max_position_embeddings"`
	Vocabulary int     `json:"vocab_size"`
	Segments   int     `json:"type_vocab_size"`
	Epsilon    float32 `json:"layer_norm_eps"`
	Uncased    bool    `json:"do_lower_case"`
	MeanPooled bool    `json:"pooling_mode_mean_tokens"`
}

func readShape(dir string) (shape, error) {
	s := shape{Uncased: true, MeanPooled: true}
	for i, name := range []string{"config.json", "tokenizer_config.json", "1_Pooling/config.json"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if i > 0 && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = json.Unmarshal(data, &s)
		}
		if err != nil {
			return s, fmt.Errorf("read %s: %w", name, err)
		}
	}
	fits := s.Heads > 0 && s.Hidden > 0 && s.Hidden%(s.Heads*lanes) == 0 && s.Inner%lanes == 0 && s.Positions > 2
	if s.Type != "bert" || s.Activation != "gelu" || !s.Uncased || !s.MeanPooled || !fits {
		return s, errors.New("only uncased BERT models with mean pooling, such as all-MiniLM-L6-v2, run in Palyra; serve others at memory.base_url")
	}
	return s, nil
}

// openEncoder loads a sentence-transformers folder. Its weights stay mapped
// for the life of the process.
func openEncoder(dir string) (*encoder, error) {
	s, err := readShape(dir)
	if err != nil {
		return nil, err
	}
	vocabulary, err := os.ReadFile(filepath.Join(dir, "vocab.txt"))
	if err != nil {
		return nil, err
	}
	e := &encoder{shape: s}
	if e.tokenizer, err = newTokenizer(string(vocabulary)); err != nil {
		return nil, err
	}
	if e.tokenizer.size > s.Vocabulary {
		return nil, errors.New("vocab.txt is longer than config.json says")
	}
	if e.id, err = fingerprint(filepath.Join(dir, weightsFile)); err != nil {
		return nil, err
	}
	file, release, err := mapFile(filepath.Join(dir, weightsFile))
	if err != nil {
		return nil, err
	}
	if err := e.bind(file); err != nil {
		release()
		return nil, err
	}
	return e, nil
}

// fingerprint names weights by their content, so that moving them reindexes nothing.
func fingerprint(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return fmt.Sprintf("bert:%.8x", sum.Sum(nil)), err
}

func (e *encoder) bind(file []byte) error {
	t, err := parseTensors(file)
	if err != nil {
		return err
	}
	h := e.Hidden
	dense := func(name string, out, in int) affine {
		return affine{t.floats(name+".weight", out, in), t.floats(name+".bias", out)}
	}
	scaling := func(name string) affine {
		return affine{t.floats(name+".LayerNorm.weight", h), t.floats(name+".LayerNorm.bias", h)}
	}
	e.words = t.floats("embeddings.word_embeddings.weight", e.Vocabulary, h)
	e.places = t.floats("embeddings.position_embeddings.weight", e.Positions, h)
	e.segment = t.floats("embeddings.token_type_embeddings.weight", e.Segments, h)
	e.inputNorm = scaling("embeddings")
	for i := 0; i < e.Layers && t.err == nil; i++ {
		p := fmt.Sprintf("encoder.layer.%d.", i)
		e.layers = append(e.layers, layer{
			query: dense(p+"attention.self.query", h, h), key: dense(p+"attention.self.key", h, h), value: dense(p+"attention.self.value", h, h),
			mix: dense(p+"attention.output.dense", h, h), mixNorm: scaling(p + "attention.output"),
			widen: dense(p+"intermediate.dense", e.Inner, h), narrow: dense(p+"output.dense", h, e.Inner), outputNorm: scaling(p + "output"),
		})
	}
	return t.err
}
