//! What the platform does to parts and parents.

use bson::doc;

use super::model::Part;
use super::people;
use super::platform::Platform;
use crate::store::Write;

impl Platform<'_> {
    pub async fn add_teams(&self) {
        self.write("teams", Write::Put((0..2).map(|n| doc! { "_id": n, "code": format!("T{n}") }).collect()))
            .await;
    }

    pub async fn change_a_family(&mut self, n: usize) {
        let (team, is_there) = (self.model.records[n].team, self.model.records[n].survives());
        let parts = (0..self.model.parts.len()).filter(|it| self.model.parts[*it].gone_under.is_none());
        let part = self.random.choice(Vec::from_iter(parts));
        match (self.random.u8(..8), part) {
            (0, _) => people::toggle_team(self.site, self.model, team).await,
            (1, _) => {
                self.model.held_teams[team][0] ^= true;
                self.set("teams", team as i32, doc! { "holds": self.model.held_teams[team][0] }).await;
            }
            (2..=4, Some(number)) => {
                let part = &mut self.model.parts[number];
                part.is_held ^= true;
                let (is_held, owners) = (part.is_held, part.owners.clone());
                for owner in &owners {
                    let record = &mut self.model.records[*owner];
                    (record.is_approved, record.parts_changed_in) = (false, self.model.steps);
                }
                let rows = format!("{}_parts", self.model.records[owners[0]].collection);
                let change = doc! { "holds": is_held, "edited": self.random.i64(..) };
                self.set(&rows, number as i32, change).await;
            }
            _ if is_there => self.add_part(n).await,
            _ => {}
        }
    }

    /// Some have a second owner.
    pub async fn add_part(&mut self, n: usize) {
        let (number, records) = (self.model.parts.len(), &mut self.model.records);
        let other = self.random.usize(..3 * records.len());
        let is_shared = other != n
            && records.get(other).is_some_and(|it| it.survives() && it.collection == records[n].collection);
        let (owners, has_a_file) =
            (Vec::from_iter([n].into_iter().chain(is_shared.then_some(other))), self.random.bool());
        for owner in &owners {
            let record = &mut records[*owner];
            record.parts_added += 1;
            (record.is_approved, record.parts_changed_in) = (false, self.model.steps);
        }
        let mut row =
            doc! { "_id": number as i32, "of": Vec::from_iter(owners.iter().map(usize::to_string)) };
        if has_a_file {
            row.insert("file", Part::key(number));
            self.site.stage.state().files.insert(Part::key(number), 0);
        }
        let rows = format!("{}_parts", records[n].collection);
        self.write(&rows, Write::Insert(vec![row])).await;
        self.model.parts.push(Part { owners, has_a_file, since: self.model.steps, ..Part::default() });
    }
}
