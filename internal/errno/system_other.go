//go:build !windows

package errno

var native []translation
