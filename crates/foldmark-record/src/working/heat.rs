//! How much a name or line has been used lately.

use serde::{Deserialize, Serialize};

const DECAY_POWER: f32 = 1.3;

/// Appearances summed, each weighing less with its age in tokens.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "(u32, u32)", into = "(u32, u32)")]
pub(crate) struct Heat {
    pub(crate) weight: f32,
    /// The mean age of the appearances, by weight. It lets the sum go on decaying without their list.
    pub(crate) age: f32,
}

impl Heat {
    /// One appearance. `scale` is the age at which it has lost a good half of its weight.
    pub(crate) fn of(factor: f32, age: f32, scale: f32) -> Heat {
        Heat { weight: factor * (1.0 + age / scale).powf(-DECAY_POWER), age }
    }

    pub(crate) fn add(&mut self, other: Heat) {
        let weight = self.weight + other.weight;
        if weight > 0.0 {
            *self = Heat { weight, age: (self.age * self.weight + other.age * other.weight) / weight };
        }
    }

    /// As it will be after being stored, so that a live session and a resumed one choose the same lines.
    pub(crate) fn rounded(self) -> Heat {
        <(u32, u32)>::from(self).into()
    }

    pub(crate) fn times(self, factor: f32) -> Heat {
        Heat { weight: self.weight * factor, ..self }
    }

    pub(crate) fn after(self, tokens: f32, scale: f32) -> Heat {
        let age = self.age + tokens;
        Heat { weight: self.weight * ((scale + self.age) / (scale + age)).powf(DECAY_POWER), age }
    }
}

const STORED_UNITS: f32 = 1_000.0;

impl From<(u32, u32)> for Heat {
    fn from((weight, age): (u32, u32)) -> Heat {
        Heat { weight: weight as f32 / STORED_UNITS, age: age as f32 }
    }
}

impl From<Heat> for (u32, u32) {
    fn from(heat: Heat) -> (u32, u32) {
        ((heat.weight * STORED_UNITS).round() as u32, heat.age as u32)
    }
}
