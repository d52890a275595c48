//! Which commands are known to have succeeded: when another starts, and when the line succeeds.
//!
//! Each such set is a `Proof`, which is an earlier one and one command more. So the proofs form a
//! tree, and what is known where two paths of a line meet is their common ancestor.

use std::fmt;

/// Why a line's success does not show that one of its commands ran and succeeded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    Piped,
    FollowedByOr,
    FollowedByAnother,
    InBackground,
    NotNeeded,
    Unparsed,
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Piped => "its output was piped, without `set -o pipefail`",
            Self::FollowedByOr => "`||` followed it",
            Self::FollowedByAnother => "another command followed it without `&&`",
            Self::InBackground => "it ran in the background",
            Self::NotNeeded => "the line can succeed without it",
            Self::Unparsed => "the line could not be parsed",
        })
    }
}

/// A command's place among the proofs. The default is that of a file tool.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Standing {
    pub(crate) at_start: Proof,
    /// The proof that adds this command, if its success can be known at all.
    pub(crate) success: Option<Proof>,
    pub(crate) doubt: Option<Doubt>,
}

/// The default is the root, which proves nothing. A proof is greater than its ancestors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Proof(usize);

#[derive(Debug, Default)]
pub(crate) struct Proofs(Vec<Node>);

#[derive(Debug, Clone, Copy, Default)]
struct Node {
    parent: Proof,
    /// A farther ancestor, spaced as in a skew-binary list so that a search takes logarithmic time.
    jump: Proof,
    depth: usize,
    /// Why the command that this node adds was first lost from sight.
    doubt: Option<Doubt>,
}

impl Proofs {
    pub(crate) fn extend(&mut self, parent: Proof) -> Proof {
        let near = self.node(parent);
        let far = self.node(near.jump);
        let is_even = near.depth - far.depth == far.depth - self.node(far.jump).depth;
        let jump = if is_even { far.jump } else { parent };
        self.0.push(Node { parent, jump, depth: near.depth + 1, doubt: None });
        Proof(self.0.len())
    }

    pub(crate) fn common(&self, mut one: Proof, mut other: Proof) -> Proof {
        while one != other {
            let (earlier, later) = (one.min(other), self.node(one.max(other)));
            (one, other) = (earlier, if later.jump >= earlier { later.jump } else { later.parent });
        }
        one
    }

    pub(crate) fn shows(&self, proof: Proof, command: Standing) -> bool {
        command.success.is_some_and(|success| self.common(proof, success) == success)
    }

    /// Notes why the commands that `lost` has beyond its ancestor `kept` are no longer known.
    pub(crate) fn blame(&mut self, mut lost: Proof, kept: Proof, doubt: Doubt) {
        while lost > kept && self.node(lost).doubt.is_none() {
            self.0[lost.0 - 1].doubt = Some(doubt);
            lost = self.node(lost).parent;
        }
    }

    pub(crate) fn blamed(&self, command: Standing) -> Option<Doubt> {
        self.node(command.success?).doubt
    }

    fn node(&self, proof: Proof) -> Node {
        proof.0.checked_sub(1).map(|index| self.0[index]).unwrap_or_default()
    }
}
