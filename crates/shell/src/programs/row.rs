//! The form of a row in the table of programs.

/// What an operand, or the value of an option, is to its program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Free text, such as a message or a search pattern.
    Text,
    /// A program in another language. What it does is not known, but it may name paths.
    Code,
    /// A name or a setting that is no path.
    Value,
    /// A pattern or a program for a filter. As an operand, it is there only if no option gave one.
    Expression,
    /// A file of such expressions.
    ExpressionFile,
    /// A word that may be a path or contain one, which would be read.
    Guess,
    /// The same, but a plain word is the name of a task or a resource, whatever folders there are.
    Target,
    /// An address, which is a path only with `file:`.
    Address,
    /// A filter's program if it starts with a dot, as `.a.b` does, and otherwise a file.
    Query,
    /// A name, and then text in a word of its own.
    NameAndText,
    /// A glob that narrows a search to some files.
    Filter,
    /// Data, in which `@file` stands for a file's content.
    Attachment,
    /// A git revision with or without `:path`, or a path to search.
    Revision,
    /// A path whose content is neither seen nor changed.
    Name,
    Read,
    /// A file to read, or a folder to read files in.
    Search,
    Write,
    /// A file to change, or a folder to change files in.
    Rewrite,
    /// The same, where any file in the folder may change, however deep it lies.
    RewriteAll,
    /// A file to read and to change.
    Edit,
    /// A folder to make, unless it is there.
    Create,
    Delete,
    /// A file or a whole folder to delete.
    DeleteAll,
    /// A file or a whole folder to move to the `Destination`.
    Move,
    /// Where the paths with the roles `Search` and `Move` go: a new name, or a folder to put them in.
    Destination,
    /// A folder to put them in.
    DestinationFolder,
    /// The folder that the program works in.
    Folder,
    /// A program to run, with the words that follow as its arguments.
    Command,
    /// A file to run in the same way.
    CommandFile,
    /// Text that a shell runs. For an operand, the words that follow are its `$0`, `$1` and so on.
    Script,
    /// The same, made by joining this word and those that follow.
    JoinedScript,
}

impl Role {
    /// Whether the words after this one are no longer the program's own options.
    pub(crate) fn takes_the_rest(self) -> bool {
        matches!(self, Self::Command | Self::CommandFile | Self::Script | Self::JoinedScript)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flags {
    /// `-ab` is `-a -b`, and a long flag is written in full.
    Clustered,
    /// The same, but any beginning of a long flag will do, as with GNU's `getopt_long`.
    Abbreviated,
    /// `-name` is one flag, and the same as `--name`.
    OneDash,
}

/// What a program prints.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prints {
    Unknown,
    Nothing,
    /// Its input, or some of it, unless it reads files.
    Input,
    /// The paths that it finds.
    Paths,
    /// `Paths` if it is asked for the names of files, and otherwise `Input`.
    Matches,
    Echo,
    Printf,
    Operands,
    FileName,
    ParentFolder,
    AbsolutePath,
    TemporaryPath,
    TopOfCheckout,
    Branch,
}

/// What a program does beyond the roles of its arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Habit {
    None,
    /// With nothing else to run, it runs its input as a script.
    Shell,
    /// The same, and it runs everything on another machine or in a container.
    RemoteShell,
    /// It runs its command on another machine or in a container.
    Remote,
    /// It gives its input to its command, as arguments.
    Xargs,
    Find,
    /// It gives each path that it finds to its command.
    Fd,
    /// Each of its operands is a script.
    RunsEach,
    /// It writes into the folder that it runs in, unless it is given another.
    Unpacks,
    /// It writes files that are named as its addresses end.
    Downloads,
    /// It writes its files without their endings.
    Decompresses,
    /// With one operand, it makes a link of that name in the folder that it runs in.
    Links,
    /// Its second operand is the text that it puts into its files.
    Replaces,
    /// It writes its input to its files.
    Tee,
    /// Its expressions are code, which may name paths.
    Interprets,
    /// Its expressions are sed's, or substitutions that look like them.
    Sed,
    /// It applies the patch in its input or its operand.
    Patch,
    /// With no path, it searches the folder that it runs in.
    SearchesHere,
    /// It leaves the working tree on the branch that it is given.
    SwitchesBranch,
    /// Its first operand is a branch to switch to, unless it is given paths to restore.
    Checkout,
    /// It switches to its second operand, if it has one.
    Rebase,
    /// It switches to a branch that only a server knows.
    ChecksOutRequest,
    RenamesBranch,
    AddsWorktree,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Program {
    /// Separated by spaces, as are all lists of names here. For a mode, these are its flags.
    pub(crate) names: &'static str,
    /// The options that take a value. One such as `of=` is a prefix of an operand.
    pub(crate) options: &'static [(&'static str, Role)],
    /// Flags known to take no value. They matter before a subcommand, and among abbreviations.
    /// One with no dash is a word that may come before the subcommand.
    pub(crate) switches: &'static str,
    /// The role of each operand. The last of these repeats.
    pub(crate) operands: &'static [Role],
    /// The role of the final operand, where there are several.
    pub(crate) last_operand: Option<Role>,
    /// Other rows, of which the first whose flag is given stands in for this one.
    pub(crate) modes: &'static [Program],
    /// `None` for a program that has none. The list need not be complete.
    pub(crate) subcommands: Option<&'static [Program]>,
    pub(crate) flags: Flags,
    /// Whether it can succeed although a command that it is given has failed, or has not run.
    pub(crate) hides_status: bool,
    /// A mode that leaves out one of these two has its program's.
    pub(crate) prints: Option<Prints>,
    pub(crate) habit: Option<Habit>,
}

/// A program whose operands have these roles.
pub(crate) const fn program(names: &'static str, operands: &'static [Role]) -> Program {
    Program {
        names,
        options: &[],
        switches: "",
        operands,
        last_operand: None,
        modes: &[],
        subcommands: None,
        flags: Flags::Clustered,
        hides_status: false,
        prints: None,
        habit: None,
    }
}

/// The same, for one whose long flags can be abbreviated.
pub(crate) const fn gnu(names: &'static str, operands: &'static [Role]) -> Program {
    Program { flags: Flags::Abbreviated, ..program(names, operands) }
}

/// The same, for one whose long flags have one dash.
pub(crate) const fn one_dash(names: &'static str, operands: &'static [Role]) -> Program {
    Program { flags: Flags::OneDash, ..program(names, operands) }
}

/// How a program behaves when it is given one of these flags.
pub(crate) const fn mode(flags: &'static str, operands: &'static [Role]) -> Program {
    program(flags, operands)
}

impl Program {
    pub(crate) const fn options(self, options: &'static [(&'static str, Role)]) -> Self {
        Self { options, ..self }
    }

    pub(crate) const fn switches(self, switches: &'static str) -> Self {
        Self { switches, ..self }
    }

    pub(crate) const fn last(self, role: Role) -> Self {
        Self { last_operand: Some(role), ..self }
    }

    pub(crate) const fn modes(self, modes: &'static [Program]) -> Self {
        Self { modes, ..self }
    }

    pub(crate) const fn subcommands(self, subcommands: &'static [Program]) -> Self {
        Self { subcommands: Some(subcommands), ..self }
    }

    pub(crate) const fn prints(self, prints: Prints) -> Self {
        Self { prints: Some(prints), ..self }
    }

    pub(crate) const fn habit(self, habit: Habit) -> Self {
        Self { habit: Some(habit), ..self }
    }

    pub(crate) const fn hides_status(self) -> Self {
        Self { hides_status: true, ..self }
    }

    pub(crate) fn subcommand(&self, name: &str) -> Option<&'static Program> {
        self.subcommands?.iter().find(|row| row.names.split(' ').any(|known| known == name))
    }
}
