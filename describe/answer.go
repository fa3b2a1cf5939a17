package describe

import (
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
)

// An answer is an object's describe. The selection takes the parsed one and changes it, and few objects
// are asked for again, so what stays for those is the compressed text: a small part of the fields' size.
type answer struct {
	parsed atomic.Pointer[description] // until it is taken
	packed []byte
	shared func() (*description, error) // gives every caller the same one, which none may change
}

// The options are valid, so neither fails.
var (
	packer, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(64<<10), zstd.WithEncoderCRC(false))
	unpacker, _ = zstd.NewReader(nil)
)

func newAnswer(body []byte, d *description) *answer {
	a := &answer{packed: packer.EncodeAll(body, make([]byte, 0, len(body)/64))}
	a.parsed.Store(d)
	a.shared = sync.OnceValues(a.take)
	return a
}

// take returns a description that is the caller's own.
func (a *answer) take() (*description, error) {
	if d := a.parsed.Swap(nil); d != nil {
		return d, nil
	}
	body, err := unpacker.DecodeAll(a.packed, nil)
	if err != nil {
		return nil, err
	}
	return parse(body)
}
