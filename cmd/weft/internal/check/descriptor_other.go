//go:build !unix

package check

import "context"

const hasDescriptors = false

func awaitReadable(context.Context, int) error { return errNoDescriptors }
