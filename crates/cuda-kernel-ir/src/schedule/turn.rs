//! Lets a launch count its groups backward.
//!
//! A kernel leaves the end of what it has touched in the cache. If the next one starts at that end, it finds
//! some tens of megabytes there. No result depends on the order in which groups start.

use super::Scheduled;
use crate::ScalarType;
use crate::launch::{Argument, IS_BACKWARD};
use crate::thread::{Expr, Parameter, Position, Role, Statement, Type};

/// Gives each entry the parameter [`IS_BACKWARD`].
pub(super) fn add(scheduled: &mut Scheduled) {
    for entry in &mut scheduled.unit.functions {
        let (Role::Entry(_), Some(Statement::Let(name, group))) =
            (entry.role, entry.body.first_mut())
        else {
            continue;
        };
        assert!(*name == "group".into(), "an entry starts with its group");
        let is_backward = Expr::variable("is_backward", ScalarType::U32).differs(0);
        let mirrored = Expr::position(Position::Groups, 0) - 1 - &*group;
        *group = is_backward.select(mirrored, group.clone());
        let parameter = Parameter::Value("is_backward".into(), Type::from(ScalarType::U32));
        entry.parameters.insert(0, parameter);
    }
    for launch in &mut scheduled.launches {
        launch.arguments.insert(0, Argument::Parameter(IS_BACKWARD));
    }
}
