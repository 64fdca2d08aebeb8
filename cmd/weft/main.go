// Weft tells what a host offers, whether a link works, and how fast it is.
//
// Run "weft help" for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	_ "github.com/weft-fabric/weft/job/pmix" // for Open MPI's mpirun and srun --mpi=pmix
	_ "github.com/weft-fabric/weft/ofi"
	_ "github.com/weft-fabric/weft/verbs"

	"github.com/weft-fabric/weft"
)

// statusInterrupted is what shells report for a command ended by Ctrl-C.
const statusInterrupted = 130

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills, should cleaning up hang
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func newRootCommand(out *console) *cobra.Command {
	root := &cobra.Command{
		Use:           "weft",
		Short:         "Inspect, test and measure Weft's fabrics",
		Version:       thisBuild().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().Bool("version", false, "tell which build this is") // cobra's own would also take -v
	root.SetFlagErrorFunc(rewordFlagError)
	root.AddCommand(newInfoCommand(out), newPingCommand(out), newPingpongCommand(out), newCheckCommand(out), newBenchCommand(out), newVersionCommand(out))
	addCompletions(root)
	return root
}

// run carries out one command line and returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	out := &console{stdout: stdout, stderr: stderr}
	root := newRootCommand(out)
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	out.clear()
	switch err = cmp.Or(err, out.err); {
	case err == nil && !out.failed:
		return 0
	case ctx.Err() != nil:
		return statusInterrupted
	case err != nil:
		out.complain(err)
	}
	return 1
}

// explain words err for a person: on one line, except that each refused hint
// gets its own.
func explain(err error) string {
	if noMatch, ok := errors.AsType[*weft.NoMatchError](err); ok {
		lines := []string{"no provider matches"}
		for _, m := range noMatch.Mismatches {
			lines = append(lines, m.String())
		}
		return strings.Join(lines, "\n  ")
	}
	lines := strings.FieldsFunc(strings.TrimPrefix(unprefixed(err.Error()), "weft: "), func(r rune) bool { return r == '\n' || r == '\t' })
	return strings.Join(lines, " ")
}

// unprefixed drops the library's name from the errors that text has wrapped.
func unprefixed(text string) string { return strings.ReplaceAll(text, ": weft: ", ": ") }

// causeOf leaves out the name of the operation, which the user has not asked for.
func causeOf(err error) error {
	if e, ok := errors.AsType[*weft.Error](err); ok {
		return e.Err
	}
	return err
}
