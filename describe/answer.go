package describe

import (
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
)

// An answer is an object's describe. The selection takes the parsed one and changes it, and few objects
// are asked for again, so what stays for those is the compressed text: a small part of the fields' size.
type answer struct {
	parsed atomic.Pointer[description] // until it is taken
	packed []byte
	shared func() (*description, error) // gives every caller the same one, which none may change
}

var packBuffers = sync.Pool{New: func() any { return new([]byte) }}

func newAnswer(body []byte, d *description) *answer {
	buffer := packBuffers.Get().(*[]byte)
	defer packBuffers.Put(buffer)
	*buffer = s2.Encode((*buffer)[:cap(*buffer)], body)
	a := &answer{packed: append([]byte(nil), *buffer...)}
	a.parsed.Store(d)
	a.shared = sync.OnceValues(a.take)
	return a
}

// take returns a description that is the caller's own.
func (a *answer) take() (*description, error) {
	if d := a.parsed.Swap(nil); d != nil {
		return d, nil
	}
	body, err := s2.Decode(nil, a.packed)
	if err != nil {
		return nil, err
	}
	return parse(body)
}
