//go:build !amd64 || portable

package collective

import "github.com/weft-fabric/weft"

func kernelFor(operator, weft.Datatype) kernel { return nil }
