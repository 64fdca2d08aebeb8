package weft

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/names"
)

// unmarshalName is UnmarshalText for every enumeration and set. It leaves *v
// alone on failure.
func unmarshalName[T names.Value](table *names.Table[T], v *T, text []byte) error {
	parsed, err := table.Parse(string(text))
	if err != nil {
		return opError("parse", Address{}, errno.Invalid.Wrap(err))
	}
	*v = parsed
	return nil
}
